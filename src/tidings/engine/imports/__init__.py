"""Imports and exports whole users."""
