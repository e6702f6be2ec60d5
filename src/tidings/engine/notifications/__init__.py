"""Accepts, previews, shows and cancels notifications."""
