"""The torch modules: trunks, heads and the network that joins them."""
