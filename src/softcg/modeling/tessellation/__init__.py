"""Surfaces to triangles, in stages: grid, borders, cells, meshing."""
