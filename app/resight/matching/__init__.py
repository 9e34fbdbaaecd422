"""Learned metrics, set distances and ranking scores."""
