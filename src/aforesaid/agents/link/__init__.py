"""How other processes find, start and call the local server.

A hook imports `address` and `wire` alone.
"""
