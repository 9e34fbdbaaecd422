"""Use cases, one to a module."""
