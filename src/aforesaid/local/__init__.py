"""The local server: one on-demand process per home folder, which keeps the model loaded.

`address` and `wire` are all that a hook imports. Commands use `control`. The server itself is
`process` around `app`.
"""
