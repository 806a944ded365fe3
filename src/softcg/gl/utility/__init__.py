"""GLU, the OpenGL utility library, and GLE. `softcg.gl.GLU` and `softcg.gl.GLE` gather their public names."""
