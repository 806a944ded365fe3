"""Shapes built in code: curves, surfaces, subdivision, solids and texture projection."""
