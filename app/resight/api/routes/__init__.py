"""Routes, a module for each resource. They translate, and leave the work to `services`."""
