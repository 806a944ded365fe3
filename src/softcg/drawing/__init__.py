"""Hidden-line drawings: a scene's edges as vectors, cut in object space where they pass behind a surface."""
