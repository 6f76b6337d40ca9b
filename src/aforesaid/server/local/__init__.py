"""The local server: one on-demand process per home folder, which keeps the model loaded."""
