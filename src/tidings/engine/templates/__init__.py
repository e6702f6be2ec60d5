"""Stores templates and layouts, and applies a new version to waiting work."""
