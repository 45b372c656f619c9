"""The researcher and the writer: one loop, one set of tools, and the client that they call."""
