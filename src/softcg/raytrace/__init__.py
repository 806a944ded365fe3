"""The ray-tracing engine. Like the rasteriser, it works on flat arrays.

What does a ray meet?
    hierarchy, traversal    boxes within boxes: building them, and walking them
    triangles, strokes      the tests at the leaves
    world, tracing          a hierarchy of draws over those of their meshes, and the search through both
    queries, centres        the answers, for the user's rays and for the centres of pixels

What light comes back along it?
    lens, waves, film       rays leave the camera, are traced and shaded in waves, and add up in pixels
    hits, probes, spawning  the point that was met, the shadow rays from it, and the rays that carry on
    whitted, paths          the two ways to shade it
    sources                 what the path tracer aims at besides lamps: the sky, and surfaces that glow
"""
