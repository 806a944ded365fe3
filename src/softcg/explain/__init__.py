"""Why a point lands where it does, why a pixel has its colour, and where a frame's triangles and time go."""
