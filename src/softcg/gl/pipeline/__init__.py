"""OpenGL's pipeline as kernels, which draw in the order of submission. Its files are its stages:

    assemble     tokens into vertices, and points, lines and triangles
    vertices     transformation and texture coordinates; `lighting` gives the colours
    primitives   `clipping` to the `planes`, culling and polygon modes
    pieces       everything into triangles, for the rasteriser's `bin`; `outlines` widens points and lines
    tiles        what the rasteriser's `cover` finds; `fragments` colours it, with `texturing` and `environments`
    operations   the tests, blending and masks

For selection and feedback, `feedback` takes the place of the last three.
State is data: each stage reads it from a table of copies. `engine` runs them on all threads.
"""
