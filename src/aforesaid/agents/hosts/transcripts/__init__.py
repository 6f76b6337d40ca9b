"""The one reader of each host's records, which gives hooks and imports the same turns.

A hook feeds it the end of a live transcript, and an import the whole file.
"""
