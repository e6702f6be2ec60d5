"""`tidings users` and `tidings why`."""
