"""Model files to scenes."""
