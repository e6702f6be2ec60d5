"""The overview and metrics, and what an operator does to a database as a whole."""
