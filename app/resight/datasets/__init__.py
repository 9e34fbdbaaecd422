"""Labelled data as its authors distribute it."""
