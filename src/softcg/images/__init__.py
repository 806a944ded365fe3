"""Colour spaces and image files."""
