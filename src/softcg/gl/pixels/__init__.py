"""Images between the memory of a program and OpenGL (sections 3.6 and 4.3)."""
