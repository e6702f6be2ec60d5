"""Erases and exports what is stored about a person, and erases sensitive data."""
