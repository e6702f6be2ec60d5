"""Sends on one channel after another, where the earlier ones did not do."""
