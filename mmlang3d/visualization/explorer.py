"""A local page in which to orbit a room and ask it questions."""

from __future__ import annotations

import html
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import trimesh
from matplotlib.colors import to_rgb

from mmlang3d.geometry.boxes import box_corners
from mmlang3d.structures.cloud import GRAY, Cloud
from mmlang3d.structures.room import Answer, Room, RoomObject
from mmlang3d.utils.errors import SetupError, UserError

from .cutaway import TOWARDS_VIEWER
from .picture import EDGES, DrawnBox
from .rooms import answer_boxes, picture_of, shown_caption

_FINEST_TEXTURE = 0.03  # metres


def require_viser() -> Any:
    try:
        import viser
    except ImportError:
        raise SetupError("The page needs the extra `explore`: run `pip install viser`.") from None
    return viser


class Explorer:
    """Serves the page from its making until :meth:`stop`. All its visitors see one state.

    ``ask`` answers a sentence about the ``room``.
    """

    def __init__(
        self, room: Room, ask: Callable[[str], Answer], host: str = "127.0.0.1", port: int = 8080
    ) -> None:
        self.room, self._ask, self._lock = room, ask, threading.Lock()
        self._highlights: list[Any] = []
        self.server = require_viser().ViserServer(host, port, label="mmlang3d", verbose=False)
        self.url = f"http://{host}:{self.server.get_port()}"
        gui = self.server.gui
        gui.configure_theme(
            show_share_button=False, show_logo=False, control_width="medium", control_layout="fixed"
        )
        with gui.add_form(label="Find an object") as form:
            self._sentence = gui.add_text("Sentence", "")
        form.on_submit(lambda _: self.ask(self._sentence.value))
        self._message = gui.add_html(
            _paragraphs("Type a sentence, or click an object for its caption.")
        )
        self._add_room(picture_of(room).cut_away(300_000, 2_000_000))
        for item in room.instances:
            self._add_object(room.describe(item), item.box)

    def ask(self, text: str) -> None:
        with self._lock:
            try:
                answer = self._ask(text)
            except UserError as error:
                self._show([], str(error).replace("Sentence 1", "The sentence"))
                return
            found = [
                _described(item) for item in answer["objects"] if item["id"] in answer["matches"]
            ]
            heading = f"{len(found) or 'No'} {'matches' if len(found) > 1 else 'match'} for: {text}"
            drawn = answer_boxes(self.room, [answer])
            self._show([box for box in drawn if box.listed], heading, *found)

    def stop(self) -> None:
        self.server.stop()

    def _add_room(self, room: Cloud) -> None:
        scene, middle = self.server.scene, room.points.mean(0)
        self.server.initial_camera.look_at = middle
        self.server.initial_camera.position = (
            middle + 0.8 * np.ptp(room.points, axis=0).max() * TOWARDS_VIEWER
        )
        if room.textures is not None:
            room = room.subdivided(_FINEST_TEXTURE, 800_000)
        colors = np.full(room.points.shape, GRAY, np.uint8) if room.colors is None else room.colors
        if len(room.triangles):
            mesh = trimesh.Trimesh(room.points, room.triangles, vertex_colors=colors, process=False)
            backs = room.triangles[:, ::-1]  # so that a face is seen from both sides
            mesh.faces = np.concatenate([room.triangles, backs])
            scene.add_mesh_trimesh("/room", mesh, cast_shadow=False, receive_shadow=False)
        else:
            scene.add_point_cloud(
                "/room",
                room.points,
                colors,
                point_size=0.025,
                point_shape="circle",
                precision="float32",
            )

    def _add_object(self, item: RoomObject, box: np.ndarray) -> None:
        self._outline(f"/outlines/{item['id']}", DrawnBox(box, "", listed=False))
        solid = self.server.scene.add_box(
            f"/objects/{item['id']}",
            dimensions=tuple(box[3:]),
            position=box[:3],
            opacity=0.0,
            cast_shadow=False,
        )

        @solid.on_click
        def _(_: Any) -> None:
            with self._lock:
                self._show([DrawnBox(box, "", role="anchor")], _described(item))

    def _show(self, boxes: list[DrawnBox], *lines: str) -> None:
        for handle in self._highlights:
            handle.remove()
        self._highlights = [self._outline(f"/shown/{n}", item) for n, item in enumerate(boxes)]
        for number, item in enumerate(box for box in boxes if box.role == "target"):
            look = {"color": to_rgb(item.color), "opacity": 0.25, "cast_shadow": False}
            self._highlights.append(
                self.server.scene.add_box(
                    f"/glow/{number}", dimensions=tuple(item.box[3:]), position=item.box[:3], **look
                )
            )
        self._message.content = _paragraphs(*lines)

    def _outline(self, name: str, item: DrawnBox) -> Any:
        edges = box_corners(item.box)[np.array(EDGES)]
        color = tuple(round(255 * part) for part in to_rgb(item.color))
        return self.server.scene.add_line_segments(
            name, edges, color, thickness=0.018 * item.weight
        )


def _described(item: RoomObject) -> str:
    return f"Object {item['id']}: {shown_caption(item['caption'], item['label'])}"


def _paragraphs(*lines: str) -> str:
    inner = "".join(f"<p>{html.escape(line)}</p>" for line in lines)
    return f'<div id="answer" style="padding: 0 1em; overflow-wrap: anywhere">{inner}</div>'
