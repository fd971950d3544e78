"""MCP tools and HTTP routes over the queries."""
