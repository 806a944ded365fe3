"""Polygon meshes, and the schemes of Catmull-Clark and Loop that refine them towards smooth surfaces."""
