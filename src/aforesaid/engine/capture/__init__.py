"""Turning what was said into records that are safe to keep."""
