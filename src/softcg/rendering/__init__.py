"""From a scene to a frame: packs scenes into flat arrays, keeps them, and runs an engine."""
