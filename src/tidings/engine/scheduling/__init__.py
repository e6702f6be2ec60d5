"""Releases, expires and retimes the deliveries that wait for a time."""
