"""Accepts what callers wrote with the SQL function `tidings.enqueue`."""
