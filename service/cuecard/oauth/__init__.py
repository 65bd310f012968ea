"""The built-in OAuth authorization server, and its pages."""
