"""Who subscribes to which topic."""
