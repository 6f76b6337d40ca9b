"""Changing other programs' settings, and leaving the rest of each file exactly as it was."""
