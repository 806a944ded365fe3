import pytest
from formats.samples import OBJ_SQUARE, png

from softcg.errors import SoftcgWarning

TEXTURED_FACE = "vt 0 0\nf 1/1 2/1 3/1\n"


@pytest.fixture
def material(write, load_node):
    def material(statements, encoding="utf-8"):
        write("a.png", png("red"))
        write("a.mtl", f"newmtl m\n{statements}\n".encode(encoding))
        return load_node("a.obj", f"mtllib a.mtl\n{OBJ_SQUARE}usemtl m\n{TEXTURED_FACE}").material

    return material


def test_colors(material):
    made = material("\tKd 0.5 0.25 2 # note\nks 0.5\nKe 0 0,5 0\nNs 96")
    assert made.color == (0.5, 0.25, 1, 1)
    assert made.specular == (0.5, 0.5, 0.5, 1)
    assert made.emissive == (0, 0.5, 0, 1)
    assert (made.shininess, made.unlit, made.name) == (96, False, "m")


@pytest.mark.parametrize(
    ("statements", "alpha"),
    [("d 0.25", 0.25), ("Tr 0.25", 0.75), ("Tr 1", 1), ("d 0.5\nTr 0", 0.5), ("d -halo 0.5", 0.5)],
)
def test_opacity(material, statements, alpha):
    assert material(f"Kd 1 0 0\n{statements}").color[3] == alpha


@pytest.mark.parametrize("statement", ["illum 1", "Ns 0"])
def test_no_highlight(material, statement):
    assert material(f"Ks 1 1 1\n{statement}").specular[:3] == (0, 0, 0)


def test_illum_0_is_unlit(material):
    assert material("Kd 1 0 0\nillum 0").unlit


@pytest.mark.parametrize(
    ("statement", "color"),
    [("", None), ("Kd 0 0 0", None), ("d 0.5", (1, 1, 1, 0.5)), ("Kd 1 0 0", (1, 0, 0, 1))],
)
def test_a_texture_is_never_multiplied_by_black(material, statement, color):
    assert material(f"{statement}\nmap_Kd a.png").color == color


def test_texture_options(material):
    options = "-blendu off -bm 1 -mm 0 1 -s 2 3 1 -o 0.5 -0.25 -t 0 -imfchan r -texres 512 -CLAMP ON"
    texture = material(f"map_Kd {options} a.png").texture
    assert texture.wrap == ("clamp", "clamp")
    # The file's (1, 1), which is our (1, 0), goes to its (2.5, 2.75), which is our (2.5, -1.75).
    assert (texture.transform @ (1, 0, 1)).tolist() == [2.5, -1.75]
    assert (texture.transform @ (0, 1, 1)).tolist() == [0.5, 1.25]


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16"])
@pytest.mark.parametrize("written", ["2 bär.png", '"2 bär.png"', "-s 1 1 1 2 bär.png", "2 bär.png # fur"])
def test_texture_names(material, write, encoding, written):
    write("2 bär.png", png("blue"))
    assert material(f"map_Kd {written}", encoding).texture.image[0, 0].tolist() == [0, 0, 255, 255]


def test_libraries_with_spaces_in_other_folders_share_their_images(write, load_node):
    write("maps/a.png", png("red"))
    write("maps/my first.mtl", "newmtl Material #1\nmap_Kd a.png\nnewmtl unused\nmap_Kd no.png")
    write("b.mtl", "newmtl Material #2\nmap_Kd -s 2 2 MAPS\\a.png")
    faces = f"usemtl Material #1\n{TEXTURED_FACE}usemtl material #2\n{TEXTURED_FACE}"
    first, second = load_node("a.obj", f"mtllib maps/my first.mtl b.mtl\n{OBJ_SQUARE}{faces}").materials
    assert first.texture.image is second.texture.image
    assert (first.texture.transform[0, 0], second.texture.transform[0, 0]) == (1, 2)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("map_Kd gone.png", "texture 'gone.png' was not found"),
        ("map_Kd broken.png", "texture 'broken.png' is left out"),
        ("Ks spectral a.rfl", r"a\.mtl: line 3 is ignored"),
        ("Ns nan", r"a\.mtl: line 3 is ignored"),
        ("map_bump a.png", "left out: map_bump"),
    ],
)
def test_a_fault_warns_and_spares_the_rest(material, write, statement, message):
    write("broken.png", png("red")[:45])
    with pytest.warns(SoftcgWarning, match=message):
        assert material(f"Kd 0 1 0\n{statement}").color == (0, 1, 0, 1)


def test_missing_material(load_node):
    with pytest.warns(SoftcgWarning, match="'steel' is in no library"):
        load_node("a.obj", f"{OBJ_SQUARE}usemtl steel\nf 1 2 3\nusemtl (null)\nf 1 3 4\n")
