import re

import pytest

import softcg as cg
from softcg import modeling

CAMERA = cg.Camera.look_at((0, 0, 5), (0, 0, 0), ortho_height=4, size=41)


def sources(column, softness=0, **options):
    """A card at the left shades a wall from x = 0 to 1, which is columns 20 to 30."""
    scene = cg.Scene()
    scene.add(modeling.plane(4, axis="z"))
    scene.add(modeling.plane(1, axis="z"), transform=cg.translation(-0.5, 0, 1))
    scene.add(cg.DirectionalLight((1, 0, -1), softness=softness), name="sun")
    return {term.source for term in cg.explain_pixel(scene, (column, 20), CAMERA, **options).winner.light_terms}


@pytest.mark.parametrize("shading", ["phong", "pbr"])
def test_a_lamp_is_said_to_be_in_shadow_only_where_it_is(shading):
    assert "DirectionalLight 'sun', in shadow" in sources(25, shading=shading, shadows=True)
    assert "DirectionalLight 'sun'" in sources(36, shading=shading, shadows=True)
    assert "DirectionalLight 'sun'" in sources(25, shading=shading, shadows=False)


def test_the_edge_of_a_soft_shadow_has_about_half_of_it():
    [source] = sources(30, softness=8, shading="phong", shadows=True)
    assert 30 < int(re.fullmatch(r"DirectionalLight 'sun', (\d+)% in shadow", source)[1]) < 80
