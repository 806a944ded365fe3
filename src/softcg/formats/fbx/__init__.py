"""FBX files, through ufbx."""
