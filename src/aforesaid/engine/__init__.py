"""The jobs, with no SQL and no HTTP: capture, notes, lifecycle, recall and their index."""
