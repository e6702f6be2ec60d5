"""Sends one template to an audience."""
