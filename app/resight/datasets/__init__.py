"""Labelled data as its authors distribute it, and rendered figures."""
