"""3D Manufacturing Format (.3mf): the core, with its materials and production extensions."""
