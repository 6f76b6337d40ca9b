"""OAuth 2.1 for `/mcp`, as the connectors of chat assistants need it."""
