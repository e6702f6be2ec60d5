"""The features, each in a folder. docs/architecture.md has their order."""
