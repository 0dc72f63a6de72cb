"""Fit an ``ExemplarDetector``, which takes no gradient steps."""

from __future__ import annotations

from collections import defaultdict
from itertools import chain
from typing import Any

import torch
from mmdet3d.registry import LOOPS
from mmengine.dist import all_gather_object
from mmengine.runner import EpochBasedTrainLoop

from mmlang3d.compat.runner import bare_model
from mmlang3d.datasets.wrappers import metainfo_of
from mmlang3d.models.detectors.exemplar_detector import ExemplarDetector, Observation
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.log import logger


@LOOPS.register_module()
class ExemplarLoop(EpochBasedTrainLoop):
    """Makes an exemplar of each object of the training set that the model's ``detector`` finds.

    Args:
        runner: set by the runner.
        dataloader: set by the runner, from ``train_dataloader``.
        views: how often each scan is read, with new augmentation. An exemplar is their mean.
    """

    def __init__(self, runner: Any, dataloader: Any, views: int = 8) -> None:
        super().__init__(runner, dataloader, max_epochs=1)
        if views < 1:
            raise UserError(f"train_cfg.views must be positive, not {views}.")
        self.views = views

    @torch.no_grad()
    def run_epoch(self) -> None:
        self.runner.call_hook("before_train_epoch")
        model = bare_model(self.runner).eval()
        if not isinstance(getattr(model, "detector", None), ExemplarDetector):
            raise UserError("ExemplarLoop needs a model whose detector is an ExemplarDetector.")
        objects = self._observed_objects(model)
        if not objects:
            raise DataError(
                "The detector finds none of the scans' boxes, so it can learn no label."
            )
        features = [torch.stack([view.feature for view in views]).mean(0) for views in objects]
        errors = [torch.stack([view.error for view in views]).mean(0) for views in objects]
        model.detector.fit(torch.stack(features), torch.stack(errors))
        logger.info("The detector has %d exemplars.", len(objects))
        self._iter = self.max_iters
        self.runner.call_hook("after_train_epoch")
        self._epoch += 1

    def _observed_objects(self, model: Any) -> list[list[Observation]]:
        """Each object's observations, by all processes."""
        own, labels = [], set()
        for view in range(self.views):
            logger.info("Reading view %d of %d of each scan.", view + 1, self.views)
            for batch in self.dataloader:
                data = model.data_preprocessor(batch, False)
                own += model.detector.observe(data["inputs"], data["data_samples"])
                for sample in data["data_samples"]:
                    labels.update(sample.gt_instances_3d.labels_3d.tolist())
        by_object = defaultdict(list)
        for observation in chain(*all_gather_object(own)):
            by_object[observation.key].append(observation)
        learned = {views[0].label for views in by_object.values()}
        classes = metainfo_of(self.dataloader.dataset)["classes"]
        if missed := sorted(classes[label] for label in labels - learned):
            logger.warning(
                "The detector finds no object with these labels, so it learns nothing of them: %s.",
                ", ".join(missed),
            )
        return list(by_object.values())
