"""Scans as other programs write them."""

import struct

import laspy
import numpy as np
import pye57
import pyproj
import pytest
import trimesh
from numpy.testing import assert_allclose
from PIL import Image
from pye57 import libe57
from scan_writers import textured_obj

from mmlang3d.io import read_references
from mmlang3d.io.formats.clouds import read_cloud
from mmlang3d.io.sources import scans_in
from mmlang3d.utils.errors import DataError, MissingDataError
from mmlang3d.utils.files import write_json

RED, BLUE, GRAY = [200, 30, 30], [30, 30, 200], [128, 128, 128]
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"


def read(folder, name, text):
    (folder / name).write_text(text, "utf-8")
    return read_cloud(folder / name)


def face_colors(cloud):
    count = len(cloud.triangles)
    return cloud.colors_at(np.arange(count), np.full((count, 3), 1 / 3)).tolist()


@pytest.mark.parametrize(
    "color", ["200 30 30", "200.0 30.0 30.0 255", "0.784 0.118 0.118", "0.784 0.118 0.118 # red"]
)
def test_obj_vertex_colours_on_any_scale(tmp_path, color):
    assert read(tmp_path, "a.obj", f"\ufeffv 1 2 3 {color}\n").colors.tolist() == [RED]


def test_colours_may_overshoot_one(tmp_path):
    assert read(tmp_path, "a.obj", "v 1 2 3 1.02 0.2 -0.01").colors.tolist() == [[255, 51, 0]]


def test_obj_indices_count_back_from_the_last_vertex_so_far(tmp_path):
    text = f"{TRIANGLE}f -3 -2 -1\no next\n{TRIANGLE}v 1 1 0 1\nf -4//1 -3//1 \\\n -1//1 -2//1\n"
    assert read(tmp_path, "a.obj", text).triangles.tolist() == [[0, 1, 2], [3, 4, 6], [3, 6, 5]]


def test_obj_vertex_colours_come_before_a_materials(tmp_path):
    (tmp_path / "a.mtl").write_text("newmtl red\nKd 0.784 0.118 0.118\n")
    (tmp_path / "b.mtl").write_text("newmtl grey\nKd 0.2\n")
    blue = TRIANGLE.replace("\n", " 30 30 200\n")
    faces = "f 1 2 3\nusemtl red\nf 1 2 3\nf 4 5 6\nusemtl grey\nf 3 2 1\n"
    cloud = read(tmp_path, "a.obj", f"mtllib a.mtl b.mtl\n{TRIANGLE}{blue}{faces}")
    assert face_colors(cloud)[1:] == [RED, BLUE, [51] * 3] and not cloud.warnings


@pytest.mark.parametrize(
    ("library", "statement", "image"),
    [
        ("room.mtl", "map_Kd -s 1 1 1 -o 0 0 -clamp on -bm 0.5 red.png", "red.png"),
        ("room.mtl", "map_Kd -s 1 1 1 2 red walls.png", "2 red walls.png"),
        ("my room.mtl", "map_Ka küche.png", "küche.png"),
        ("materials/room.mtl", "map_Kd red.png", "materials/red.png"),
        ("materials/room.mtl", "map_Kd red.png", "red.png"),
        ("materials/room.mtl", "map_Kd ../maps/red.png", "maps/red.png"),
        ("room.mtl", r"map_Kd C:\Scans\Maps\RED.PNG", "maps/red.png"),
    ],
)
def test_obj_textures_are_found(tmp_path, library, statement, image):
    cloud = read_cloud(textured_obj(tmp_path / "room.obj", library, statement, image))
    assert (cloud.colors == RED).all() and not cloud.warnings


def test_a_texture_outside_the_scans_folder_is_not_read(tmp_path):
    (tmp_path / "scan").mkdir()
    cloud = read_cloud(
        textured_obj(tmp_path / "scan/a.obj", statement="map_Kd ../red.png", image="../red.png")
    )
    assert cloud.colors is None and "red.png" in cloud.warnings[0]


def test_obj_texture_options_move_the_image(tmp_path):
    path = textured_obj(tmp_path / "a.obj", statement="map_Kd -s 0.2 1 -o 0.7 red.png")
    Image.fromarray(np.uint8([[RED, RED, RED, BLUE]])).save(tmp_path / "red.png")
    assert (read_cloud(path).colors == BLUE).all()


@pytest.mark.parametrize(
    ("text", "words"), [("v 1 2\n", "line 4"), ("f 1 2 x", "line 4"), ("f 1 2 4", "face 0")]
)
def test_a_bad_obj_names_the_place(tmp_path, text, words):
    with pytest.raises(DataError, match=words):
        read(tmp_path, "a.obj", TRIANGLE + text)


def ply(count, properties, rows):
    header = "".join(
        f"{line}\n" if line.startswith("element") else f"property {line}\n"
        for line in ("float x", "float y", "float z", *properties)
    )
    return f"ply\nformat ascii 1.0\nelement vertex {count}\n{header}end_header\n{rows}"


def channels(kind):
    return [f"{kind} {name}" for name in ("red", "green", "blue")]


@pytest.mark.parametrize(
    ("properties", "values"),
    [
        (channels("char"), "-56 30 30"),
        (channels("short"), "-14136 7710 7710"),
        (channels("short"), "200 30 30"),
        (["uint rgba"], 0xFFC81E1E),
    ],
)
def test_ply_colours(tmp_path, properties, values):
    assert read(tmp_path, "a.ply", ply(1, properties, f"0 0 0 {values}")).colors.tolist() == [RED]


@pytest.mark.parametrize(
    ("vertex_color", "expected"),
    [("", [RED, RED, BLUE]), ("255 255 255", [RED, RED, BLUE]), ("128 128 128", [GRAY] * 3)],
)
def test_ply_face_colours(tmp_path, vertex_color, expected):
    properties = [*(channels("uchar") if vertex_color else ()), "element face 2"]
    properties += ["list uchar int vertex_indices", *channels("uchar")]
    rows = "".join(f"{xy} 0 {vertex_color}\n" for xy in ("0 0", "1 0", "1 1", "0 1"))
    rows += "4 0 1 2 3 200 30 30\n3 0 1 2 30 30 200\n"
    assert face_colors(read(tmp_path, "a.ply", ply(4, properties, rows))) == expected


def test_clear_gaussians_are_void(tmp_path):
    rows = "0 0 0 -4\n1 1 1 -2.19\n2 2 2 5\n"
    cloud = read(tmp_path, "a.ply", ply(3, ["float opacity"], rows))
    assert_allclose(cloud.points[:, 0], [np.nan, 1, 2])


@pytest.mark.parametrize("kind", "FU")
@pytest.mark.parametrize(
    "value", [0xFFC81E1E, 0xC81E1E, 0xFFC81E1E - 2**32, *struct.unpack("<f", b"\x1e\x1e\xc8\0")]
)
def test_pcd_packed_colours_however_printed(tmp_path, kind, value):
    header = f"VERSION 0.7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F {kind}\nCOUNT 1 1 1 1\n"
    text = f"{header}WIDTH 1\nHEIGHT 1\nPOINTS 1\nDATA ascii\n0 0 0 {value}\n"
    assert read(tmp_path, "a.pcd", text).colors.tolist() == [RED]


def gltf(folder, material, tint=None):
    """One triangle, with a red image as texture 0 and a blue one as texture 1."""
    arrays = {"POSITION": np.eye(3), "TEXCOORD_0": np.full((3, 2), 0.5)}
    arrays |= {} if tint is None else {"COLOR_0": np.reshape(tint, (3, 3))}
    header = {"asset": {"version": "2.0"}, "materials": [material]}
    header |= {key: [] for key in ("buffers", "bufferViews", "accessors", "images", "textures")}
    for index, (name, values) in enumerate(arrays.items()):
        values.astype("<f4").tofile(folder / f"{name}.bin")
        header["buffers"].append({"uri": f"{name}.bin"})
        header["bufferViews"].append({"buffer": index, "byteLength": 4 * values.size})
        shape = {"count": 3, "type": f"VEC{values.shape[1]}", "componentType": 5126}
        header["accessors"].append({"bufferView": index, **shape})
    for index, color in enumerate((RED, BLUE)):
        Image.new("RGB", (2, 2), tuple(color)).save(folder / f"map {index}.png")
        header["images"].append({"uri": f"map%20{index}.png"})
        header["textures"].append({"source": index})
    attributes = {name: index for index, name in enumerate(arrays)}
    header["meshes"] = [{"primitives": [{"attributes": attributes, "material": 0}]}]
    write_json(folder / "a.gltf", header)
    return folder / "a.gltf"


TEXTURED = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
BLACK = {"pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1]}}
GLOWING = {"emissiveTexture": {"index": 1}, "emissiveFactor": [1, 1, 1]}
GLOSSY = "KHR_materials_pbrSpecularGlossiness"


@pytest.mark.parametrize(
    ("material", "color"),
    [
        (TEXTURED, RED),
        (TEXTURED | GLOWING, RED),
        (BLACK, [0, 0, 0]),
        (BLACK | GLOWING, BLUE),
        (GLOWING, BLUE),
        (BLACK | {"emissiveFactor": [1, 0, 0]}, [255, 0, 0]),
        ({"extensions": {GLOSSY: {"diffuseTexture": {"index": 1}}}}, BLUE),
        ({"extensions": {GLOSSY: {"diffuseFactor": [0.5, 0, 1, 1]}}}, [188, 0, 255]),
    ],
)
def test_gltf_materials(tmp_path, material, color):
    assert face_colors(read_cloud(gltf(tmp_path, material))) == [color]


def test_gltf_vertex_colours_multiply_the_texture(tmp_path):
    cloud = read_cloud(gltf(tmp_path, TEXTURED, tint=[1, 1, 1, 0.5, 1, 1, 0, 1, 1]))
    assert face_colors(cloud) == [[146, 30, 30]]  # half of 200's light
    assert_allclose(cloud.colors[:, 0], [200, 146, 4], atol=2)
    assert face_colors(cloud.subdivided(1, 4))[3] == [146, 30, 30]  # the middle quarter


def test_a_gltf_without_its_buffer_says_so(tmp_path):
    path = gltf(tmp_path, {})
    (tmp_path / "POSITION.bin").unlink()
    with pytest.raises(MissingDataError, match=r"POSITION\.bin, which is not beside it"):
        read_cloud(path)


def las(path, version, system=None, scale=1.0, as_extended=False):
    file = laspy.create(point_format=2 if version == "1.2" else 7, file_version=version)
    file.header.scales = [1e-6] * 3
    if system:
        file.header.add_crs(pyproj.CRS(system))
    if as_extended:
        file.evlrs = laspy.vlrs.vlrlist.VLRList(file.header.vlrs.extract("WktCoordinateSystemVlr"))
    file.x, file.y, file.z = np.eye(3) * scale
    file.withheld = [0, 1, 0]
    file.write(path)
    return path


@pytest.mark.parametrize(
    ("version", "system", "units"),
    [
        ("1.2", None, None),
        ("1.2", "EPSG:2263", "ft"),
        ("1.2", "EPSG:32633", "m"),
        ("1.4", "EPSG:2263", "ft"),
        ("1.4", "EPSG:2222", "ft"),
        ("1.4", "EPSG:4326", None),
    ],
)
def test_las_units_and_withheld_points(tmp_path, version, system, units):
    cloud = read_cloud(las(tmp_path / "a.las", version, system))
    assert cloud.units == units
    assert_allclose(cloud.points, [[1, 0, 0], [np.nan] * 3, [0, 0, 1]])


def test_las_heights_in_another_unit_from_an_extended_record(tmp_path):
    cloud = read_cloud(las(tmp_path / "a.laz", "1.4", "EPSG:32618+6360", as_extended=True))
    assert cloud.units == "m" and cloud.points[2, 2] == pytest.approx(0.3048)


def test_las_in_degrees_is_refused(tmp_path):
    with pytest.raises(DataError, match="longitude and latitude"):
        read_cloud(las(tmp_path / "a.las", "1.4", "EPSG:4326", scale=1e-4))


def e57(path, columns, **groups):
    """One scan with float ``columns``. ``groups`` are its nested numbers, in the order given."""

    def node(value):
        if not isinstance(value, dict):
            return libe57.FloatNode(file.image_file, float(value))
        group = libe57.StructureNode(file.image_file)
        for name, child in value.items():
            group.set(name, node(child))
        return group

    with pye57.E57(str(path), mode="w") as file:
        arrays = {name: np.array(values, float) for name, values in columns.items()}
        codecs = libe57.VectorNode(file.image_file, True)
        points = libe57.CompressedVectorNode(
            file.image_file, node(dict.fromkeys(arrays, 0)), codecs
        )
        (scan := node(groups)).set("points", points)
        file.data3d.append(scan)
        buffers = libe57.VectorSourceDestBuffer()
        for name, values in arrays.items():
            buffers.append(
                libe57.SourceDestBuffer(file.image_file, name, values, len(values), True, True)
            )
        writer = points.writer(buffers)
        writer.write(len(values))
        writer.close()
    return read_cloud(path)


ON_X = {"cartesianX": [1], "cartesianY": [0], "cartesianZ": [0]}


@pytest.mark.parametrize(
    ("top", "stated"),
    [(255, 255), (65535, 65535), (1023, 1023), (1, 1), (65535, None), (1, None), (255, 65535)],
)
def test_e57_colours_follow_their_limits(tmp_path, top, stated):
    names = ("colorRed", "colorGreen", "colorBlue")
    colors = {name: [value * top / 255] for name, value in zip(names, RED, strict=True)}
    ends = {"Minimum": 0, "Maximum": stated} if stated else {}
    limits = {name + end: value for name in names for end, value in ends.items()}
    cloud = e57(tmp_path / "a.e57", ON_X | colors, colorLimits=limits)
    assert cloud.colors.tolist() == [RED] and cloud.units == "m"


@pytest.mark.parametrize("order", ["wxyz", "xyzw", "zywx"])
def test_e57_poses_are_read_by_name(tmp_path, order):
    right_angle = {"w": 0.5**0.5, "x": 0, "y": 0, "z": 0.5**0.5}
    pose = {"rotation": {n: right_angle[n] for n in order}, "translation": dict(z=30, x=10, y=20)}
    assert_allclose(e57(tmp_path / "a.e57", ON_X, pose=pose).points, [[10, 21, 30]])


def test_e57_spherical_and_invalid_points(tmp_path):
    columns = {
        "sphericalRange": [2, 1],
        "sphericalAzimuth": [np.pi / 2, 0],
        "sphericalElevation": [np.pi / 6, 0],
        "sphericalInvalidState": [0, 2],
    }
    points = e57(tmp_path / "a.e57", columns).points
    assert_allclose(points, [[0, 3**0.5, 1], [np.nan] * 3], atol=1e-9)


@pytest.mark.parametrize(
    "text",
    [
        "Room 2, scanned in 2021\nred,green,blue,x,y,z\n200,30,30,1,2,3\n",
        '"x";"y";"z";"R";"G";"B"\n"1,0";"2,0";"3,0";"200";"30";"30"\n',
        "//X Y Z R G B\n1\n1 2 3 200 30 30\n",
        "r,g,b,x,y,z\n200,30,30,1,2,3,\n",
        "x y z r g b\n1,2,3,200,30,30\n",
        "Point ID,X (m),Y (m),Z (m),Class,Red,Green,Blue,Note\nP1,1,2,3,wall,200,30,30,\n",
        "x y z label r g b\n1,0 2,0 3,0 wall 200 30 30\n",
    ],
)
def test_a_tables_header_names_its_columns(tmp_path, text):
    cloud = read(tmp_path, "a.csv", text)
    assert (cloud.points.tolist(), cloud.colors.tolist()) == ([[1, 2, 3]], [RED])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,y,z,red,green\n1,2,3,4,5\n", "a.csv: its header must name each of r, g, b"),
        ("x,y,z\n1,2,3,4\n", "a.csv: has 4 columns, but its header names 3"),
        ("name,x,y,z\na,1,2,3\nroom,2,1,2,3\n", "a.csv, line 3"),
        ("name,x,y,z\n7,1,,3\n8,1,2,3\n", "a.csv, line 2"),
    ],
)
def test_rows_that_do_not_fit_their_header_are_refused(tmp_path, text, words):
    with pytest.raises(DataError, match=words):
        read(tmp_path, "a.csv", text)


@pytest.mark.parametrize("rows", ["#N/A,2,3\n1,2,3\n", "1,2,3\nn/a,2,3\n"])
def test_a_bad_cell_near_the_top_is_no_title(tmp_path, rows):
    with pytest.raises(DataError, match=f"line {2 + rows.startswith('1')}"):
        read(tmp_path, "a.csv", f"x,y,z\n{rows}")


def test_a_folders_scans_are_not_its_notes_or_a_gltfs_buffers(tmp_path):
    np.savetxt(tmp_path / "office_1.txt", np.ones((30, 6)))
    np.savetxt(tmp_path / "pose.txt", np.eye(4))
    (tmp_path / "README.txt").write_text("Scanned on 1 2 3\n" * 30)
    trimesh.creation.box().export(tmp_path / "room.gltf")
    assert [path.name for path in scans_in(tmp_path)] == ["office_1.txt", "room.gltf"]


@pytest.mark.parametrize("reader", [read_cloud, read_references])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("\n<!DOCTYPE html>", "web page"),
    ],
)
def test_a_stand_in_for_a_file_is_named(tmp_path, reader, text, words):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(DataError, match=words):
        reader(tmp_path / "a.csv")
