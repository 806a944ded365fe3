"""Models a bearing block, and writes its engineering drawing to bearing_block.svg."""

import softcg as cg
from softcg.modeling import Solid

base = Solid.box((100, 44, 10)).translated(0, 0, 5)
web = Solid.box((44, 24, 28)).translated(0, 10, 24)
boss = Solid.cylinder(22, 24, axis="y").translated(0, 10, 38)
bore = Solid.cylinder(12, 60, axis="y").translated(0, 0, 38)
oil_hole = Solid.cylinder(3, 30, axis="z").translated(0, 10, 55)
bolt_hole = Solid.cylinder(4.5, 30, axis="z") | Solid.cylinder(8, 6, axis="z").translated(0, 0, 10)

scene = cg.Scene(up="z")
holes = [bore, oil_hole, bolt_hole.translated(-37, -6, 0), bolt_hole.translated(37, -6, 0)]
scene.add(base.union(web, boss).difference(*holes), name="block")
cg.draw_sheet(scene, size=(800, 600), title="Bearing block").save("bearing_block.svg")
