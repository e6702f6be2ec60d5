"""Collects several notifications into one."""
