"""Wavefront OBJ, with its MTL material libraries."""
