"""`python -m aforesaid.local`, the name under which hooks of every release start the server."""
