"""STEP (ISO 10303-21) files, which Open CASCADE tessellates."""
