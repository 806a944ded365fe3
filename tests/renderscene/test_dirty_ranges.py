"""An edited scene is drawn as one built afresh would be, and an edit rewrites no more than it touches."""

import pickle
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from shapes import noise

import softcg as cg
from softcg.renderscene import materials, render_scene
from softcg.renderscene.tables import MAPS
from softcg.scene import tree
from softcg.scene.posing import Pose

CAMERA = cg.Camera.look_at((0, 1, 9), (0, 0, 0), size=48)
BOX = cg.modeling.box(0.9)
MESHES = [
    BOX,
    cg.modeling.sphere(0.6, 8),
    cg.Mesh(BOX.vertices, BOX.faces, lines=[(0, 7)], points=[3], material_ids=np.arange(len(BOX.faces) + 2) % 2),
]


def arrays_of(scene, time=None):
    with render_scene.borrow(
        scene, Pose.at(scene.tree, time, None), render_scene.Needs(render_scene.NORMALS, MAPS)
    ) as arrays:
        return arrays


def assert_as_if_afresh(scene, time=None, **options):
    options |= {"outputs": ("color", "instance", "depth")}
    edited = cg.render(scene, CAMERA, time=time, **options)
    afresh = cg.render(pickle.loads(pickle.dumps(scene)).snapshot(time), CAMERA, **options)
    for name in edited:
        assert_array_equal(edited[name], afresh[name], name)


def random_edit(scene, rng):
    def pick(items):
        return items[rng.integers(len(items))]

    def pose():
        return cg.translation(*rng.uniform(-1.5, 1.5, 3).round(0)) @ cg.rotation_y(90 * rng.integers(3))

    def color():
        return (*rng.random(3), pick([1, 1, 0.5]))

    nodes = scene.nodes[1:]
    node = pick(nodes) if nodes else scene.add()
    field = pick([each for each in nodes if isinstance(each, cg.Instances)] or [None])
    material, lamp = pick(node.materials or [cg.Material()]), node.light or cg.PointLight()
    count = 0 if field is None else len(field.ids)
    edits = [
        lambda: scene.add(
            pick(MESHES), pick([None, material, cg.Material(color())]), pose(), parent=pick([None, node])
        ),
        lambda: scene.add(MESHES[2], [material, cg.Material(color())], pose()),
        lambda: scene.add(cg.PointLight((0, 2, 4), intensity=5), parent=node),
        lambda: scene.add_instances(pick(MESHES), [pose() for _ in range(4)], colors=[color() for _ in range(4)]),
        lambda: scene.remove(node),
        lambda: setattr(node, "transform", pose()),
        lambda: setattr(node, "visible", not node.visible),
        lambda: setattr(node, "parent", None),
        lambda: node.mesh and len(node.materials) == 1 and setattr(node, "mesh", pick(MESHES)),
        lambda: node.materials and setattr(node, "material", pick([None, cg.Material(color())])),
        lambda: setattr(material, "color", color()),
        lambda: setattr(material, "texture", pick([None, noise(4, 4)])),
        lambda: setattr(material, "normal_texture", pick([None, noise(2, 2)])),
        lambda: setattr(material, "double_sided", not material.double_sided),
        lambda: setattr(material, "line_width", rng.uniform(1, 4)),
        lambda: setattr(lamp, "intensity", rng.uniform(1, 9)),
        lambda: count and setattr(field, "transforms", [pose() for _ in range(count)]),
        lambda: count and setattr(field, "colors", pick([None, [color() for _ in range(count)]])),
    ]
    pick(edits)()


@pytest.mark.filterwarnings("ignore::softcg.SoftcgWarning")
@pytest.mark.parametrize(
    ("seed", "options"), [(0, {}), (1, {"ground": True}), (2, {"method": "raytrace", "samples": 1}), (3, {}), (4, {})]
)
def test_any_edits_give_the_bytes_of_a_scene_built_afresh(seed, options):
    rng, scene = np.random.default_rng(seed), cg.Scene()
    scene.add(BOX)
    first = arrays_of(scene)
    for _ in range(70):
        for _ in range(rng.integers(1, 5)):
            random_edit(scene, rng)
        assert_as_if_afresh(scene, **options)
    assert arrays_of(scene) is first


@pytest.fixture
def work(monkeypatch):
    """The materials that are written, and the nodes that are placed."""
    done = {"materials": 0, "nodes": set()}
    write, place, lineage = materials.MaterialTable._write, Pose.place, Pose.lineage

    def counted_write(*arguments):
        done["materials"] += 1
        write(*arguments)

    def counted_lineage(*arguments):
        found = lineage(*arguments)
        done["nodes"].update(found.rows)
        return found

    monkeypatch.setattr(Pose, "lineage", counted_lineage)
    monkeypatch.setattr(materials.MaterialTable, "_write", counted_write)
    monkeypatch.setattr(Pose, "place", lambda pose, entry: done["nodes"].add(entry.id) or place(pose, entry))
    return done


@pytest.mark.parametrize(
    ("edit", "written", "placed"),
    [
        (lambda scene: None, 0, set()),
        (lambda scene: setattr(scene[7].material, "color", "red"), 1, set()),
        (lambda scene: setattr(scene[7].material, "color", (1, 0, 0, 0.5)), 1, {7}),
        (lambda scene: setattr(scene[7], "transform", np.eye(4)), 0, {7}),
        (lambda scene: setattr(scene[7], "visible", False), 0, {7}),
        (lambda scene: setattr(scene[51].light, "intensity", 3), 0, {51}),
        (lambda scene: scene.add(BOX), 1, {52}),
        (lambda scene: scene.remove(7), 0, set()),
    ],
)
def test_an_edit_rewrites_only_what_it_touches(work, edit, written, placed):
    scene = cg.Scene()
    for index in range(50):
        scene.add(BOX, cg.Material((index / 50, 0.5, 0.5)), cg.translation(index, 0, 0))
    scene.add(cg.DirectionalLight())
    arrays_of(scene)
    work.update(materials=0, nodes=set())
    edit(scene)
    arrays_of(scene)
    assert work == {"materials": written, "nodes": placed}


def test_nodes_with_no_material_share_one_record_until_one_is_edited():
    scene = cg.Scene()
    nodes = [scene.add(BOX, transform=cg.translation(x, 0, 0)) for x in (-2, 0, 2)]
    assert len(set(arrays_of(scene).draw_list.draws["material"])) == 1
    nodes[1].material.color = "red"
    frame = cg.render(scene, CAMERA, outputs=("albedo", "instance"))
    assert [frame.albedo[frame.instance == node.id][0, 1] == 0 for node in nodes] == [False, True, False]


def test_rows_are_used_again():
    scene = cg.Scene()
    node = scene.add(BOX)
    for step in range(20):
        node.mesh = BOX.with_vertices(BOX.vertices + step)
        node.material = cg.Material(texture=noise(2, 2, step))
        tables = arrays_of(scene).draw_list
    assert (len(tables.parts), len(tables.materials), len(tables.textures)) <= (3, 3, 2)


def test_animation_clones_no_tree_and_places_only_what_it_moves(work, monkeypatch):
    scene = cg.Scene()
    still, moving, blinking = (scene.add(BOX, transform=cg.translation(x, 0, 0)) for x in (-2, 0, 2))
    rider = scene.add(BOX, transform=cg.translation(0, 1, 0), parent=moving)
    slide = cg.Track(moving, "translation", [0, 1], [(0, 0, 0), (0, 2, 0)])
    scene.add_clip([slide, cg.Track(blinking, "visible", [0, 0.5], [[1], [0]], "step")])
    for time in (0.2, 0.7, None, 0.9, 0.1):
        assert_as_if_afresh(scene, time)

    monkeypatch.setattr(tree.Tree, "bare_copy", pytest.fail)
    work.update(materials=0, nodes=set())
    assert still.id in cg.render(scene, CAMERA, time=0.3, outputs="instance").instance
    assert work == {"materials": 0, "nodes": {moving.id, rider.id}}


@pytest.mark.parametrize(
    "edit",
    [
        lambda node: setattr(node.material, "color", "blue"),
        lambda node: setattr(node, "transform", cg.translation(1, 0, 0)),
        lambda node: setattr(node, "mesh", MESHES[1]),
    ],
)
@pytest.mark.parametrize("is_first_frame", [True, False])
def test_an_edit_that_lands_while_the_scene_is_read_shows_in_the_next_frame(monkeypatch, edit, is_first_frame):
    scene = cg.Scene()
    node = scene.add(BOX, cg.Material("red"))
    if not is_first_frame:
        arrays_of(scene)
        node.material = cg.Material("green")
    write = materials.MaterialTable._write
    with monkeypatch.context() as patch:
        patch.setattr(materials.MaterialTable, "_write", lambda *arguments: (write(*arguments), edit(node)))
        arrays_of(scene)
    assert_as_if_afresh(scene)


def test_threads_draw_one_scene_at_different_times():
    scene = cg.Scene()
    scene.add_clip(cg.Track(scene.add(BOX), "translation", [0, 1], [(-2, 0, 0), (2, 0, 0)]))
    expected, wrong = {time: cg.render(scene, CAMERA, time=time).color for time in (0, 0.5, 1)}, []

    def draw(time):
        wrong.extend(time for _ in range(40) if (cg.render(scene, CAMERA, time=time).color != expected[time]).any())

    threads = [threading.Thread(target=draw, args=(time,)) for time in expected]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert wrong == []


def test_hits_keep_their_positions_when_the_scene_moves_on():
    scene = cg.Scene()
    node = scene.add(BOX)
    hits = cg.raycast(scene, (0, 0, 5), (0, 0, -1))
    node.transform = cg.translation(0, 0, 2)
    assert cg.raycast(scene, (0, 0, 5), (0, 0, -1)).position[2] == pytest.approx(2.45)
    assert hits.position[2] == pytest.approx(0.45)


def test_a_move_between_posing_and_updating_is_not_lost():
    scene = cg.Scene()
    node = scene.add(BOX)
    pose = Pose(scene.tree)
    pose.place(scene.tree.entries[node.id])  # as a camera that the node carries does
    node.transform = cg.translation(5, 0, 0)
    with render_scene.borrow(scene, pose):
        pass
    assert arrays_of(scene).bounds[0][0] == 4.55


def test_a_removed_mesh_is_freed_after_overlapping_renders_and_poses(monkeypatch):
    monkeypatch.setattr(render_scene, "MOST_IDLE_FRAMES", 2)
    scene = cg.Scene()
    scene.add(BOX)
    node = scene.add(cg.modeling.box())
    scene.add_clip(cg.Track(node, "translation", [0, 1], [(0, 0, 0), (1, 0, 0)]))
    scene.at(0.5)
    with render_scene.borrow(scene, Pose(scene.tree)):
        arrays_of(scene)
    mesh = weakref.ref(node.mesh)
    scene.remove(node)
    del node
    for _ in range(4):
        arrays_of(scene)
    assert mesh() is None


def test_the_ground_follows_a_node_that_the_clip_shows_later():
    scene = cg.Scene()
    scene.add(BOX)
    late = scene.add(BOX)
    scene.add_clip(cg.Track(late, "visible", [0, 1], [[0], [1]], "step"))
    cg.render(scene, CAMERA, time=0, ground=True)
    late.transform = cg.translation(0, -1, 0)
    edited, afresh = (
        cg.render(each, CAMERA, time=0, ground=True) for each in (scene, pickle.loads(pickle.dumps(scene)))
    )
    assert_array_equal(edited.color, afresh.color)
