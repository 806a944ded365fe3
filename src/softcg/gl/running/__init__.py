"""Running a program that was written for PyOpenGL, in a window or into a file."""
