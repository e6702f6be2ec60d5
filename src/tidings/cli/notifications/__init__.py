"""`tidings send`, `status` and `tail`."""
