"""Textures and lighting: the colour of a point on a surface, whichever engine found the point."""
