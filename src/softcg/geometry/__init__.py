"""Meshes, transforms and projections: plain arrays, with no scene and no renderer."""
