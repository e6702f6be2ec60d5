"""`tidings init`, `serve` and `demo`."""
