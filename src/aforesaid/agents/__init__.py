"""Coding agents: their hooks, their settings, and the hook's link to the local server."""
