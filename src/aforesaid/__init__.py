"""Persistent memory for AI agents."""
