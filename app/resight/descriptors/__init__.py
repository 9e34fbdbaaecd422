"""From frames to descriptors."""
