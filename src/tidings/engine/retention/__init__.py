"""Removes what is older than `retention`."""
