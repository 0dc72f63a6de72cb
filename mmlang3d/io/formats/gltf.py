"""glTF, binary or JSON. trimesh would lose quantised positions, and 16-bit or linear colours."""

from __future__ import annotations

import base64
import io
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from scipy.spatial.transform import Rotation

from mmlang3d.io.text import parse_json, read_json
from mmlang3d.structures.cloud import Cloud, Textures, join_clouds
from mmlang3d.structures.colors import to_linear, to_srgb
from mmlang3d.utils.errors import DataError, MissingDataError
from mmlang3d.utils.limits import LIMITS, check_limit

from .images import file_beside, read_image, unread_warning
from .ply import checked_triangles

_DTYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_POINTS, _TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6
_DRACO = "KHR_draco_mesh_compression"
_UNDERSTOOD = (
    _DRACO,
    "KHR_mesh_quantization",
    "KHR_texture_transform",
    "EXT_texture_webp",
    "KHR_lights_punctual",
)
# These write sRGB into COLOR_0, where the specification asks for linear light.
_SRGB_WRITERS = ("trimesh", "open3d")

Json = dict[str, Any]


def read_gltf(path: Path) -> Cloud:
    """The file's default scene, with each mesh where its node puts it."""
    file = _File(path)
    parts: list[Cloud] = []
    points = faces = 0
    for mesh, matrix in file.placed_meshes():
        for primitive in mesh["primitives"]:
            if primitive.get("mode", _TRIANGLES) in (_POINTS, _TRIANGLES, _STRIP, _FAN):
                parts.append(_placed(file.primitive(primitive), matrix))
                points, faces = points + len(parts[-1].points), faces + len(parts[-1].triangles)
                check_limit(points, "points", path)
                check_limit(faces, "faces", path)
    if not parts:
        raise DataError(f"{path}: holds no points")
    return replace(join_clouds(parts), up="y")


def buffer_files(path: Path) -> list[Path]:
    """The ``.bin`` files of a glTF, which are no scans of their own."""
    try:
        uris = [item.get("uri", "data:") for item in _header_and_binary(path)[0]["buffers"]]
    except (DataError, LookupError, TypeError, AttributeError):
        return []  # reading it will say what is wrong
    return [file_beside(path, unquote(uri)) for uri in uris if not uri.startswith("data:")]


class _File:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.header, binary = _header_and_binary(path)
        self._images: dict[int, np.ndarray] = {}
        required = self.header.get("extensionsRequired", ())
        for name in (n for n in required if n not in _UNDERSTOOD and "_materials_" not in n):
            raise DataError(f"{path}: needs the extension {name}. Export it again without that.")
        try:
            self._buffers = [
                self._linked(item["uri"]) if "uri" in item else binary
                for item in self.header.get("buffers", ())
            ]
        except FileNotFoundError as error:
            raise MissingDataError(
                f"{path} keeps its points in {Path(error.filename).name}, which is not beside it."
            ) from None
        size = path.stat().st_size + sum(map(len, self._buffers))
        # An accessor without data stands for that many zeros, unless Draco fills it.
        most = size * (1000 if _DRACO in self.header.get("extensionsUsed", ()) else 1)
        if any(not 0 <= item["count"] <= most for item in self.header.get("accessors", ())):
            raise DataError(f"{path}: truncated: it declares more values than it has bytes")

    def placed_meshes(self) -> Iterator[tuple[Json, np.ndarray]]:
        scenes, meshes = self.header.get("scenes"), self.header.get("meshes", [])
        if not scenes:
            yield from ((mesh, np.eye(4)) for mesh in meshes)
            return
        waiting = [
            (root, np.eye(4)) for root in scenes[self.header.get("scene", 0)].get("nodes", ())
        ]
        seen = set()
        while waiting:
            index, parent = waiting.pop(0)
            if index in seen:
                raise DataError(f"{self.path}: node {index} has more than one parent")
            seen.add(index)
            node = self.header["nodes"][index]
            matrix = parent @ _node_matrix(node)
            waiting += [(child, matrix) for child in node.get("children", ())]
            if "mesh" in node:
                yield meshes[node["mesh"]], matrix

    def primitive(self, primitive: Json) -> Cloud:
        attributes, indices = self._arrays(primitive)
        points = attributes["POSITION"].astype(np.float64).reshape(-1, 3)
        indices = np.arange(len(points)) if indices is None else indices.ravel().astype(np.int64)
        triangles = checked_triangles(
            _triangles(indices, primitive.get("mode", _TRIANGLES)), len(points), self.path
        )
        material = (
            self.header["materials"][primitive["material"]] if "material" in primitive else {}
        )
        factor, use = _paint(material)
        writer = self.header.get("asset", {}).get("generator", "").lower()
        if "trimesh" in writer and (use or "COLOR_0" in attributes):
            factor = None  # it fills in a grey
        tints = None if factor is None else np.tile(factor, (len(points), 1))
        if "COLOR_0" in attributes:
            linear = attributes["COLOR_0"][:, :3].reshape(points.shape)
            is_srgb = any(name in writer for name in _SRGB_WRITERS)
            tints = to_linear(linear) if is_srgb else linear * (1 if tints is None else tints)
        # Where the image turns out to be missing, its factor alone would be a false colour.
        has_colors = "COLOR_0" in attributes or not use
        colors = to_srgb(tints) if tints is not None and has_colors else None
        normals = attributes["NORMAL"].reshape(points.shape) if "NORMAL" in attributes else None
        cloud = Cloud(points, colors, normals, triangles)
        return self._textured(cloud, attributes, use, tints) if use and len(triangles) else cloud

    def _textured(
        self, cloud: Cloud, attributes: Json, use: Json, tints: np.ndarray | None
    ) -> Cloud:
        """``tints`` (N, 3) are the linear RGB by which the image is multiplied at each vertex."""
        texture = self.header["textures"][use["index"]]
        source = texture.get("extensions", {}).get("EXT_texture_webp", texture)["source"]
        try:
            image = self._image(source)
        except OSError:
            name = self.header["images"][source].get("uri", f"image {source}")[:200]
            return replace(cloud, warnings=(unread_warning(name),))
        change = use.get("extensions", {}).get("KHR_texture_transform", {})
        uv = attributes[f"TEXCOORD_{change.get('texCoord', use.get('texCoord', 0))}"]
        cos, sin = np.cos(change.get("rotation", 0)), np.sin(change.get("rotation", 0))
        uv = uv * change.get("scale", (1, 1)) @ [[cos, -sin], [sin, cos]] + change.get(
            "offset", (0, 0)
        )
        tints = None if tints is None or (tints == 1).all() else tints[cloud.triangles]
        return cloud.textured(
            Textures([image], np.zeros(len(cloud.triangles), int), uv[cloud.triangles], tints)
        )

    def _image(self, index: int) -> np.ndarray:
        if index not in self._images:
            entry = self.header["images"][index]
            content = (
                self._view(entry["bufferView"])
                if "bufferView" in entry
                else self._linked(entry["uri"])
            )
            self._images[index] = read_image(io.BytesIO(content), self.path)
        return self._images[index]

    def _arrays(self, primitive: Json) -> tuple[dict[str, np.ndarray], np.ndarray | None]:
        wanted = {
            name: index
            for name, index in primitive["attributes"].items()
            if name in ("POSITION", "NORMAL", "COLOR_0") or name.startswith("TEXCOORD_")
        }
        packed = primitive.get("extensions", {}).get(_DRACO)
        if packed is None:
            indices = self._accessor(primitive["indices"]) if "indices" in primitive else None
            return {name: self._accessor(index) for name, index in wanted.items()}, indices
        import DracoPy

        check_limit(self.header["accessors"][wanted["POSITION"]]["count"], "points", self.path)
        mesh = DracoPy.decode(bytes(self._view(packed["bufferView"])))
        arrays = {
            name: _normalized(
                mesh.get_attribute_by_unique_id(packed["attributes"][name])["data"],
                self.header["accessors"][index],
            )
            if name in packed["attributes"]
            else self._accessor(index)
            for name, index in wanted.items()
        }
        return arrays, np.asarray(mesh.faces) if isinstance(mesh, DracoPy.DracoMesh) else None

    def _accessor(self, index: int) -> np.ndarray:
        entry = self.header["accessors"][index]
        shape, dtype = (entry["count"], _WIDTHS[entry["type"]]), _DTYPES[entry["componentType"]]
        if entry["count"] > 3 * LIMITS["faces"]:
            check_limit(entry["count"] / 3, "faces", self.path)
        values = (
            self._rows(entry, shape, dtype) if "bufferView" in entry else np.zeros(shape, dtype)
        )
        if sparse := entry.get("sparse"):
            rows = self._rows(
                sparse["indices"], (sparse["count"], 1), _DTYPES[sparse["indices"]["componentType"]]
            )
            values = values.copy()
            values[rows[:, 0]] = self._rows(sparse["values"], (sparse["count"], shape[1]), dtype)
        return _normalized(values, entry)

    def _rows(self, entry: Json, shape: tuple[int, int], dtype: str) -> np.ndarray:
        size = np.dtype(dtype).itemsize
        stride = self.header["bufferViews"][entry["bufferView"]].get("byteStride", size * shape[1])
        view = self._view(entry["bufferView"])
        return np.ndarray(shape, dtype, view, entry.get("byteOffset", 0), (stride, size))

    def _view(self, index: int) -> memoryview:
        view = self.header["bufferViews"][index]
        content, start = self._buffers[view["buffer"]], view.get("byteOffset", 0)
        if start + view["byteLength"] > len(content):
            raise DataError(f"{self.path}: truncated: buffer view {index} runs past its end")
        return content[start : start + view["byteLength"]]

    def _linked(self, uri: str) -> memoryview:
        if uri.startswith("data:"):
            return memoryview(base64.b64decode(uri.partition(",")[2]))
        return memoryview(file_beside(self.path, unquote(uri)).read_bytes())


def _header_and_binary(path: Path) -> tuple[Json, memoryview]:
    with path.open("rb") as stream:
        is_binary = stream.read(4) == b"glTF"
    if not is_binary:
        if path.suffix.lower() == ".glb":
            raise DataError(f"{path}: not a binary glTF file")
        header, binary = read_json(path), memoryview(b"")
    else:
        content = path.read_bytes()
        version, length = struct.unpack_from("<4xI4xI", content)
        if version != 2:
            raise DataError(f"{path}: is glTF {version}. Export it again as glTF 2.")
        check_limit(length, "bytes of text", path)
        header = parse_json(content[20 : 20 + length].decode(), path)
        binary = memoryview(content)[28 + length :]
    return header, binary


def _paint(material: Json) -> tuple[np.ndarray | None, Json | None]:
    """The linear RGB factor (3,) and the texture that give a material its colour."""
    base = material.get("pbrMetallicRoughness", {})
    diffuse = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness", {})
    factor, use = base.get("baseColorFactor"), base.get("baseColorTexture")
    if "diffuseTexture" in diffuse or (diffuse and not use):
        factor, use = diffuse.get("diffuseFactor"), diffuse.get("diffuseTexture")
    # A scan's light is baked in, so some exporters emit its colours from a black or blank base.
    is_black = factor is not None and not any(factor[:3])
    if any(material.get("emissiveFactor", ())) and (
        is_black or ("emissiveTexture" in material and not use)
    ):
        factor, use = material["emissiveFactor"], material.get("emissiveTexture")
    return None if factor is None else np.array(factor[:3], dtype=float), use


def _normalized(values: np.ndarray, accessor: Json) -> np.ndarray:
    if accessor.get("normalized") and values.dtype.kind in "iu":
        return np.maximum(values / np.iinfo(_DTYPES[accessor["componentType"]]).max, -1)
    return values


def _triangles(indices: np.ndarray, mode: int) -> np.ndarray:
    if mode == _TRIANGLES:
        return indices[: len(indices) // 3 * 3].reshape(-1, 3)
    first = np.arange(0 if mode == _POINTS else max(0, len(indices) - 2))
    odd = first % 2
    corners = (
        (0 * first, first + 1, first + 2)
        if mode == _FAN
        else (first, first + 1 + odd, first + 2 - odd)
    )
    return indices[np.column_stack(corners)]


def _node_matrix(node: Json) -> np.ndarray:
    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4)).T
    matrix = np.eye(4)
    rotation = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix()
    matrix[:3, :3] = rotation * node.get("scale", (1, 1, 1))
    matrix[:3, 3] = node.get("translation", (0, 0, 0))
    return matrix


def _placed(cloud: Cloud, matrix: np.ndarray) -> Cloud:
    linear = matrix[:3, :3]
    normals = None if cloud.normals is None else cloud.normals @ np.linalg.pinv(linear)
    cloud = replace(cloud, points=cloud.points @ linear.T + matrix[:3, 3], normals=normals)
    if np.linalg.det(linear) >= 0:
        return cloud
    # A flip reverses each face's winding.
    textures = cloud.textures and cloud.textures.with_corners(lambda values: values[:, ::-1])
    return replace(cloud, triangles=cloud.triangles[:, ::-1], textures=textures)
