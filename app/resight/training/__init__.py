"""Training a network and turning it into a bundle."""
