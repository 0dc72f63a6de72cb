"""Pictures during validation and testing."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmdet3d.registry import HOOKS, VISUALIZERS
from mmdet3d.structures import Det3DDataSample
from mmengine.hooks import Hook
from mmengine.visualization import Visualizer

from mmlang3d.utils.log import logger

from .samples import prediction_picture


@VISUALIZERS.register_module()
class Lang3DVisualizer(Visualizer):
    """Draws a captioned room or a grounded sentence, beside the ground truth."""

    def add_datasample(
        self,
        name: str,
        data_input: Any = None,
        data_sample: Det3DDataSample | None = None,
        out_file: str | Path | None = None,
        pred_score_thr: float = 0.0,
        step: int = 0,
    ) -> None:
        """Write the PNG ``out_file`` and its HTML twin; without it, feed the back ends."""
        from .page import save_html
        from .still import draw, save_png, to_pixels

        picture = prediction_picture(data_sample, pred_score_thr)
        if out_file is None:
            self.add_image(name, to_pixels(draw(picture)), step)
        else:
            save_png(picture, Path(out_file))
            save_html(picture, Path(out_file).with_suffix(".html"))


@HOOKS.register_module()
class Lang3DVisualizationHook(Hook):
    """Hands samples to the visualiser. ``tools/test.py --show-dir`` sets the arguments.

    Args:
        draw: off by default.
        interval: draw every so many samples; by default 50 in validation, and all in testing.
        score_thr: detections below it are not drawn.
        test_out_dir: where testing writes PNG and HTML files.
        show, wait_time, vis_task: set by MMDetection3D's script, and unused: no window opens.
    """

    def __init__(
        self,
        draw: bool = False,
        interval: int | None = None,
        score_thr: float = 0.1,
        test_out_dir: str | None = None,
        show: bool = False,
        wait_time: float = 0.0,
        vis_task: str | None = None,
    ) -> None:
        if show:
            logger.warning("--show opens no window; use --show-dir.")
        self.draw, self.interval = draw, interval
        self.score_thr, self.test_out_dir = score_thr, test_out_dir

    def after_val_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self._draw(runner, outputs, self.interval or 50, None, step=runner.iter)

    def after_test_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self._draw(runner, outputs, self.interval or 1, self.test_out_dir, step=0)

    def _draw(
        self,
        runner: Any,
        samples: Sequence[Det3DDataSample],
        interval: int,
        folder: str | None,
        step: int,
    ) -> None:
        for sample in samples if self.draw else ():
            if "pred_instances_3d" in sample and sample.sample_idx % interval == 0:
                name = sample.scan_id + (f"_{sample.sample_idx}" if "candidates" in sample else "")
                out_file = folder and Path(folder, f"{name}.png")
                runner.visualizer.add_datasample(name, None, sample, out_file, self.score_thr, step)
