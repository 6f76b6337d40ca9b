"""The default backend: one file a vault."""
