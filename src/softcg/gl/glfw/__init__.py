"""GLFW 3.4, with pyGLFW's interface. `names` gathers what `import glfw` gives."""
