"""Decoding of uploaded pictures, archives, clips and vectors, and rendered figures."""
