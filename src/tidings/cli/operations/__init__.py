"""`tidings db` and `tidings doctor`."""
