"""The in-memory set index, a cache of the database."""
