"""The HTTP client that the command line uses. It needs only httpx."""
