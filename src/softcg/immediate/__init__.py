"""Drawing from tables that are filled in for each frame, with no Scene: what `mujoco` and `pyrender` share."""
