"""Each writer saves points (N, 3), colours (N, 3) and faces in one form that users bring."""

import laspy
import numpy as np
import pye57
import trimesh
from PIL import Image
from plyfile import PlyData, PlyElement
from pypcd4 import Encoding, PointCloud


def as_trimesh(xyz, rgb, faces):
    return trimesh.Trimesh(xyz, faces, vertex_colors=rgb, process=False)


def ply_points(path, xyz, rgb, names="red,green,blue", **options):
    rows = np.rec.fromarrays([*xyz.T, *rgb.T], names=f"x,y,z,{names}")
    PlyData([PlyElement.describe(rows, "vertex")], **options).write(path)


def pcd(path, xyz, rgb, encoding):
    PointCloud.from_xyzrgb_points(np.column_stack([xyz, PointCloud.encode_rgb(rgb)])).save(
        path, encoding
    )


def las(path, xyz, rgb, _):
    content = laspy.create(point_format=2)
    content.header.scales = [1e-6] * 3
    content.x, content.y, content.z = xyz.T
    content.red, content.green, content.blue = rgb.T.astype("u2") * 257
    content.write(path)


def e57(path, xyz, rgb, _):
    names = ("cartesianX", "cartesianY", "cartesianZ", "colorRed", "colorGreen", "colorBlue")
    with pye57.E57(str(path), mode="w") as file:
        file.write_scan_raw(dict(zip(names, [*xyz.T.astype("f8"), *rgb.T], strict=True)))


def splat(path, xyz, rgb, _):
    ply_points(path, xyz, ((rgb / 255 - 0.5) / 0.2820948).astype("f4"), "f_dc_0,f_dc_1,f_dc_2")


def textured(path, xyz, rgb, faces):
    """Each vertex has a pixel of its own."""
    side = int(np.ceil(np.sqrt(len(xyz))))
    rows, columns = np.divmod(np.arange(len(xyz)), side)
    uv = np.column_stack([columns + 0.5, side - rows - 0.5]) / side
    image = Image.fromarray(np.resize(rgb, (side, side, 3)))
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=image)
    paint = trimesh.visual.TextureVisuals(uv, material)
    trimesh.Trimesh(xyz, faces, visual=paint, process=False).export(path)


def textured_obj(path, library="room.mtl", statement="map_Kd red.png", image="red.png"):
    """A red room of 5 x 4 x 2.5 m. ``image`` is where its texture lies, beside ``path``."""
    room = trimesh.creation.box((5, 4, 2.5))
    for name in (library, image):
        (path.parent / name).parent.mkdir(exist_ok=True)
    Image.new("RGB", (2, 2), (200, 30, 30)).save(path.parent / image, "png")
    (path.parent / library).write_text(f"newmtl red paint\nKd 0 0 0\n{statement}\n", "utf-8")
    lines = [f"mtllib {library}", "vt 0.5 0.5", "usemtl red paint"]
    lines += [f"v {x} {y} {z}" for x, y, z in room.vertices]
    lines += [f"f {a}/1 {b}/1 {c}/1" for a, b, c in room.faces + 1]
    path.write_text("\n".join(lines), "utf-8")
    return path


def web_splat(path, xyz, rgb, _):
    rows = np.full((len(xyz), 32), 255, "u1")
    rows[:, :12], rows[:, 24:27] = np.ascontiguousarray(xyz, "<f4").view("u1"), rgb
    rows.tofile(path)


WRITERS = {
    "web.splat": web_splat,
    "office_1.txt": lambda p, xyz, rgb, _: np.savetxt(p, np.hstack([xyz, rgb]), "%.7g"),
    "mesh.gltf": lambda p, *m: as_trimesh(*m).export(p),
    "points.las": las,
    "points.laz": las,
    "points.e57": e57,
    "splat.ply": splat,
    "textured.glb": textured,
    "points.xyz": lambda p, xyz, rgb, _: np.savetxt(p, np.hstack([xyz, rgb]), "%.7g"),
    "points.pts": lambda p, xyz, rgb, _: np.savetxt(
        p, np.column_stack([xyz, -xyz[:, 0], rgb]), "%.7g", header=str(len(xyz)), comments=""
    ),
    "mesh.ply": lambda p, *m: as_trimesh(*m).export(p),
    "text.PLY": lambda p, *m: as_trimesh(*m).export(p, file_type="ply", encoding="ascii"),
    "mesh.obj": lambda p, *m: as_trimesh(*m).export(p),
    "mesh.glb": lambda p, *m: as_trimesh(*m).export(p),
    "points.glb": lambda p, xyz, rgb, _: trimesh.PointCloud(xyz, rgb).export(p),
    "points.obj": lambda p, xyz, rgb, _: np.savetxt(
        p, np.hstack([xyz, rgb / 255]), "v" + " %.7f" * 6
    ),
    "big-endian.ply": lambda p, xyz, rgb, _: ply_points(p, xyz, rgb, byte_order=">"),
    "unit-colour.ply": lambda p, xyz, rgb, _: ply_points(p, xyz, rgb / 255, "R,G,B"),
    "deep-colour.ply": lambda p, xyz, rgb, _: ply_points(p, xyz, rgb.astype("u2") * 257),
    "binary.pcd": lambda p, xyz, rgb, _: pcd(p, xyz, rgb, Encoding.BINARY),
    "packed.pcd": lambda p, xyz, rgb, _: pcd(p, xyz, rgb, Encoding.BINARY_COMPRESSED),
    "text.pcd": lambda p, xyz, rgb, _: p.write_text(
        "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F U\nCOUNT 1 1 1 1\n"
        f"WIDTH {len(xyz)}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(xyz)}\nDATA ascii\n"
        + "".join(
            f"{x} {y} {z} {c}\n" for (x, y, z), c in zip(xyz, rgb @ [65536, 256, 1], strict=True)
        )
    ),
    "bytes.npy": lambda p, xyz, rgb, _: np.save(p, np.hstack([xyz, rgb])),
    "unit.npy": lambda p, xyz, rgb, _: np.save(p, np.hstack([xyz, rgb / 255])),
    "points.bin": lambda p, xyz, rgb, _: np.hstack([xyz, rgb]).astype("f4").tofile(p),
}
