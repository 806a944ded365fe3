"""Prints a digest of each output of some renders. Their inputs are made of exactly rounded arithmetic."""

import hashlib

from shapes import ALL_OUTPUTS, noise, soup

import softcg as cg


def digests():
    scene, ball = cg.Scene(), cg.modeling.sphere(0.8, 160)
    maps = {
        "texture": noise(37, 21),
        "normal_texture": noise(8, 8, 1) // 4 + 96,
        "metallic_roughness_texture": noise(5, 5, 2),
    }
    scene.add(ball, cg.Material(**maps, metallic=1, clearcoat=0.5, sheen=0.3), cg.rotation(40, (1, 2, 3)))
    scene.add(cg.Mesh(ball.vertices, ball.faces), transform=cg.translation(1.4, 0, 0) @ cg.scaling(0.4))
    scene.add(soup(0, 30, 1.2), cg.Material((1, 1, 1, 0.6)))
    scene.add(cg.modeling.grid(3), transform=cg.translation(0, -0.5, 0))
    scene.add(cg.SpotLight((2, 4, 2), (-1, -2, -1), "orange", 9, softness=3))
    sky = noise(64, 32, 3) / 255
    sky[8, 20] = 900
    scene.environment = cg.Environment(sky, rotation=33)
    frames = [
        cg.render(
            scene, size=(150, 110), outputs=ALL_OUTPUTS, ground=True, ambient_occlusion=True, background="environment"
        ),
        cg.render(scene, size=90, shading="phong", samples=1, wireframe="over"),
        cg.render(ball, size=60, samples=16),
        cg.render(scene, size=70, edges=True),
    ]
    return [f"{name} {hashlib.sha256(frame[name].tobytes()).hexdigest()}" for frame in frames for name in frame]


if __name__ == "__main__":
    print("\n".join(digests()))
