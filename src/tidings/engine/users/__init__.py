"""Users, their devices and their addresses."""
