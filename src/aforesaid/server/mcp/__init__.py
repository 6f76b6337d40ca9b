"""The Model Context Protocol: `aforesaid mcp` on standard streams, and `/mcp` on a server."""
