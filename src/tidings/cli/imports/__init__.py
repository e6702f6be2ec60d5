"""What `tidings users import` and `export` do."""
