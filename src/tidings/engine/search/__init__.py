"""Finds what an operator types into the console."""
