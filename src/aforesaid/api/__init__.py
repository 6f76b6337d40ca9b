"""The `Vault` that every surface calls: local or on a server, sync or async."""
