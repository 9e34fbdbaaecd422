"""Metrics behind one interface: `Metric.fit` gives a `Transform`."""
