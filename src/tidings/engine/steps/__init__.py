"""Sends on one channel after another, depending on how the earlier ones did."""
