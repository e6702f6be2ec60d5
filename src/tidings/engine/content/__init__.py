"""Loads templates and renders messages from them."""
