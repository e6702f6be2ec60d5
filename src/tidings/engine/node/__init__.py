"""The worker, and the heartbeats by which nodes know of each other."""
