"""OpenGL's pipeline as kernels, which draw in the order of submission. Its files are its stages:

    primitive_assembly      tokens into vertices, and points, lines and triangles
    transform_and_lighting  positions, colours and texture coordinates; or `vertex_shaders`, and geometry shaders
    clipping                clipping, culling, polygon modes and polygon offset
    triangle_setup          everything into triangles, for the rasteriser's bins; points and lines are widened
    rasterize               each tile's fragments; `fragments` and `texturing` colour them, or `fragment_shaders`
    fragment_operations     the tests, blending and masks

`samplers` looks up textures for them all, and `texels` knows how an image is stored.

For selection and feedback, `feedback` takes the place of the last three.
State is data: each stage reads it from a table of copies in `layout`. `engine` runs them on all threads.
"""
