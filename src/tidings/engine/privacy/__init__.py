"""Erases and exports what is held on a person, and erases sensitive data."""
