import os
import shutil
from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from support import config_path, run

from mmlang3d.commands.cli import main
from mmlang3d.visualization import DrawnBox, Picture
from mmlang3d.visualization.page import save_html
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
    figure = draw(picture_of(Prediction=boxes, Truth=boxes[:3]))
    renderer = FigureCanvasAgg(figure).get_renderer()
    frames = [
        t.get_window_extent(renderer) for t in figure.axes[0].texts if t.get_gid() == "caption"
    ]
    assert len(frames) == min(count, 30) + min(count, 3)
    assert not any(a.overlaps(b) for a, b in combinations(frames, 2))
    assert all(figure.bbox.contains(*corner) for frame in frames for corner in frame.corners())


@pytest.mark.slow
def test_the_page_works_offline_and_text_stays_text(tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    box = np.array([0, 0, 0, 3, 3, 1.0])
    save_html(
        picture_of(Prediction=[DrawnBox(box, HOSTILE, 0.87)], Truth=[DrawnBox(box, "a bed")]),
        path := tmp_path / "scene.html",
    )
    flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic"]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=flags)
        page, requests, errors = (
            browser.new_page(offline=True, viewport={"width": 900, "height": 600}),
            [],
            [],
        )
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(path.as_uri(), timeout=120_000)
        page.wait_for_selector("#scene canvas")
        plot = page.locator("div.js-plotly-plot").bounding_box()
        y = plot["y"] + plot["height"] / 2

        def label_at(share):
            for nudge in range(40):
                page.mouse.move(plot["x"] + share * plot["width"] + nudge, y)
                page.wait_for_timeout(150)
                if labels := page.locator(".hovertext").all_text_contents():
                    return "".join(labels)

        assert label_at(0.25).replace(" ", "") == f"{HOSTILE} (0.87)".replace(" ", "")
        camera = "document.querySelector('.js-plotly-plot').layout.scene.camera.eye.x"
        before = page.evaluate(camera)
        page.mouse.down()
        page.mouse.move(plot["x"] + 0.35 * plot["width"], y, steps=5)
        page.mouse.up()
        page.wait_for_function(f"{camera} !== {before}")
        assert page.locator("li").all_text_contents() == [f"{HOSTILE} (0.87)", "a bed"]
        assert page.title() == HOSTILE and page.evaluate("window.ran") is None
        browser.close()
    assert not errors and [url for url in requests if not url.startswith("data:")] == [
        path.as_uri()
    ]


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
    (page,) = tmp_path.glob("shown/valroom0000_00*.html")
    assert "<b>Prediction</b>" in page.read_text() and "<b>Truth</b>" in page.read_text()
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
