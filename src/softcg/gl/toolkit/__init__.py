"""GLUT, the OpenGL utility toolkit. `softcg.gl.GLUT` gathers its public names."""
