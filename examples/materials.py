"""A row of materials on the invisible ground, with no light set up. Draws materials.png."""

import softcg as cg

MATERIALS = [
    cg.Material("#ffd98a", metallic=1, roughness=0.15),
    cg.Material("#d8dce2", metallic=1, roughness=0.45),
    cg.Material("#1f6fd0", roughness=0.35),
    cg.Material("#9c1020", metallic=0.7, roughness=0.5, clearcoat=1),
    cg.Material("#3a1858", roughness=0.9, sheen="#e0b0ff", sheen_roughness=0.45),
    cg.Material("#c8f0e0", roughness=0.05, transmission=1),
]

scene, ball = cg.Scene(), cg.modeling.sphere(segments=96)
for index, material in enumerate(MATERIALS):
    scene.add(ball, material, cg.translation(1.25 * index, 0, 0))
camera = cg.Camera.fit(scene, (960, 220), azimuth=0, elevation=15, fov_y=8, margin=0.06)
frame = cg.render(scene, camera, ground=True)
frame.save("materials.png")
