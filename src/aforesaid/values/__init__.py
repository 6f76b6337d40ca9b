"""Frozen values, errors, limits and ids. Every other layer builds on these."""
