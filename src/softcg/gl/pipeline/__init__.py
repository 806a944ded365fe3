"""OpenGL's pipeline as kernels, which draw in the order of submission. Its files are its stages:

    assemble     tokens into vertices, and points, lines and triangles
    vertices     transformation and texture coordinates; `lighting` gives the colours
    primitives   clipping, culling and polygon modes
    pieces       everything into triangles, for the rasteriser's `bin`
    fragments    what the rasteriser's `cover` finds: interpolation, `texturing` and fog
    operations   the tests, blending and masks

State is data: each stage reads it from a table of copies. `engine` runs them on all threads.
"""
