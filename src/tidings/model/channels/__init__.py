"""Channels, and the addresses that each takes."""
