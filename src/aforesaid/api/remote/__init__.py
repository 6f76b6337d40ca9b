"""A vault over HTTP: what the server and its Python client agree on, and that client."""
