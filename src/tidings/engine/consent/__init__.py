"""Preferences, opt-outs and the unsubscribe links."""
