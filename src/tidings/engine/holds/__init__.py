"""Holds open work and marketing after a restore, until an operator decides."""
