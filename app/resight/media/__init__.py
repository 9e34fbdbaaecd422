"""Decoding of uploaded pictures, archives, clips and vectors."""
