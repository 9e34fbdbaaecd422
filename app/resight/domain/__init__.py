"""Types, limits and errors that every other layer shares."""
