"""Pieces of URDF."""

BOX = '<box size="1 2 3"/>'


def link(name, *visuals):
    return f'<link name="{name}">{"".join(visuals)}</link>'


def visual(shape=BOX, more="", tag="visual"):
    return f"<{tag}><geometry>{shape}</geometry>{more}</{tag}>"


def mesh(filename, scale="1 1 1"):
    return f'<mesh filename="{filename}" scale="{scale}"/>'


def material(name="", rgba=None, texture=None):
    color = f'<color rgba="{rgba}"/>' if rgba else ""
    image = f'<texture filename="{texture}"/>' if texture else ""
    return f'<material name="{name}">{color}{image}</material>'


def joint(name, parent, child, kind="continuous", more=""):
    return f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>{more}</joint>'
