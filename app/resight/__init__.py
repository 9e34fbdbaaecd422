"""Resight: person re-identification across cameras."""
