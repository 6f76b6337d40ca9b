"""Bringing two vaults to the same state. `exchange` holds the protocol."""
