"""Applies what vendors report after a send."""
