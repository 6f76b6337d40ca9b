"""This machine's home folder: paths, settings, failures, spooled turns and projects."""
