"""Rate limits, caps and each user's own limit."""
