"""Keeps messages instead of sending them."""
