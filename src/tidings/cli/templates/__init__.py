"""`tidings templates`."""
