import shutil
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from small_room import small_room
from support import config_path, run

from mmlang3d.commands.cli import main
from mmlang3d.explorer import pictures
from mmlang3d.visualization import DrawnBox, Picture
from mmlang3d.visualization.still import draw

HOSTILE = "a <script>window.ran=1</script> &amp; <b>$x_$</b>"


def picture_of(**panels):
    rng = np.random.default_rng(0)
    return Picture(
        HOSTILE, rng.uniform(-2, 2, (500, 3)) * [1, 1, 0.1], np.full((500, 3), 99, np.uint8), panels
    )


@pytest.mark.parametrize("count", [0, 1, 45])
def test_captions_in_the_png_stay_apart_and_inside(count):
    texts = [HOSTILE + " this is a brown wooden armchair ." * (i % 9) for i in range(count)]
    boxes = [DrawnBox(np.array([0, 0, 0, 1, 1, 1.0]), text, 0.5) for text in texts]
    figure = draw(picture_of(Prediction=boxes, Labels=boxes[:3]))
    renderer = FigureCanvasAgg(figure).get_renderer()
    frames = [
        t.get_window_extent(renderer) for t in figure.axes[0].texts if t.get_gid() == "caption"
    ]
    assert len(frames) == min(count, 30) + min(count, 3)
    assert not any(a.overlaps(b) for a, b in combinations(frames, 2))
    assert all(figure.bbox.contains(*corner) for frame in frames for corner in frame.corners())


@pytest.mark.parametrize("height", [2.4, 40])
def test_a_box_above_what_is_shown_of_the_room_stays_a_box(height):
    box = DrawnBox(np.array([-1.8, 1.8, height, 1.2, 0.6, 0.5]), "lamp")
    (axes,) = draw(picture_of(Objects=[box])).axes
    (lines,) = axes.collections
    edges = np.array(lines.get_segments())
    directions = np.abs(edges[:, 1] - edges[:, 0]).round(6)
    assert np.unique(directions, axis=0, return_counts=True)[1].tolist() == [4, 4, 4]
    ends = axes.transData.transform(edges.reshape(-1, 2))
    assert all(lines.get_clip_box().contains(*end) for end in ends) == (height < 3)


def test_the_png_shows_the_rooms_own_ids_and_leaves_out_those_of_low_confidence():
    room = small_room()
    room.instances += tuple(
        replace(room.instance(7), id=20 + n, score=0.2 - n / 50) for n in range(4)
    )
    texts = draw(pictures.picture_of(room)).axes[0].texts
    assert {text.get_text() for text in texts if text.get_gid() == "badge"} == {
        "7",
        "3",
        "12",
        "5",
        "20",
    }
    assert "captions of 5 of 8" in texts[0].get_text()


@pytest.mark.parametrize(
    ("name", "model"), [("cac-small_scst", "cac"), ("viewsrd-small_rooms", "viewsrd")]
)
def test_show_dir_and_the_browser_draw_both_tasks(both_runs, tmp_path, name, model):
    few = {"test_dataloader.dataset.indices": 1}
    assert (
        run(
            "test",
            name,
            both_runs / "data",
            tmp_path,
            both_runs / model / "model.pth",
            "--show-dir",
            tmp_path / "shown",
            **few,
        )
        == 0
    )
    (page,) = tmp_path.glob("shown/valroom*.html")
    assert (
        '"name": "Prediction"' in page.read_text() and '"name": "Ground truth"' in page.read_text()
    )
    shutil.copytree(both_runs / "data", tmp_path / "data")
    words = ["browse_dataset", config_path(name), "--count", 1, "--out", tmp_path / "browsed"]
    assert (
        main(
            list(
                map(
                    str,
                    [
                        *words,
                        "--cfg-options",
                        f"train_dataloader.dataset.data_root={tmp_path}/data",
                    ],
                )
            )
        )
        == 0
    )
    for path in (
        page.with_suffix(".png"),
        next(tmp_path.glob("browsed/*.png")),
        both_runs / model / "scene.png",
    ):
        pixels = np.array(Image.open(path).convert("L"))
        assert 0.02 < (pixels < 240).mean() < 0.9
