"""`tidings campaigns`."""
