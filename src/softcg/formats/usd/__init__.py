"""USD and USDZ, through Pixar's library.

A child process vets the `layers` and walks the composed `stage`, with its `gprims`, `shading` and `animation`. It sends
back plain `records`, of which the `reader` makes a scene, with its `meshes` and `materials`.
Only the child imports pxr.
"""
