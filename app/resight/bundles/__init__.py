"""Model bundles: a manifest, weights and projections, loaded strictly."""
