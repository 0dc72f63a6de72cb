"""Testing over several sampling seeds."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean, pstdev
from typing import Any, Protocol, runtime_checkable

from mmdet3d.registry import LOOPS
from mmengine.runner import TestLoop

MVT_SEEDS = (2020, 1, 10, 20, 100)


@runtime_checkable
class SeededDataset(Protocol):
    sampling_seed: int


@LOOPS.register_module()
class SeededTestLoop(TestLoop):
    """With ``seeds``, tests once for each, and reports each score's mean and its ``/std``.

    Args:
        runner: set by the runner.
        dataloader: set by the runner, from ``test_dataloader``.
        evaluator: set by the runner, from ``test_evaluator``.
        seeds: for the dataset's ``sampling_seed``; "five" stands for those that MVT uses.
        fp16: test in mixed precision.
    """

    def __init__(
        self,
        runner: Any,
        dataloader: Any,
        evaluator: Any,
        seeds: Sequence[int] | str | None = None,
        fp16: bool = False,
    ) -> None:
        super().__init__(runner, dataloader, evaluator, fp16)
        if isinstance(seeds, str) and seeds != "five":
            raise ValueError(f"seeds must be a list of numbers or 'five', not {seeds!r}")
        self.seeds = MVT_SEEDS if seeds == "five" else seeds
        if seeds and not isinstance(self.dataloader.dataset, SeededDataset):
            raise ValueError("seeds needs a dataset that has a sampling_seed")
        if seeds and self.dataloader.persistent_workers:
            raise ValueError("persistent workers would not see a new seed: turn them off")

    def run(self) -> dict[str, Any]:
        if not self.seeds:
            return super().run()
        runs = []
        for seed in self.seeds:
            self.dataloader.dataset.sampling_seed = seed
            runs.append(super().run())
        summary = dict(runs[0])
        for key, value in runs[0].items():
            if isinstance(value, float):
                values = [run[key] for run in runs]
                summary |= {key: fmean(values), f"{key}/std": pstdev(values)}
        self.runner.logger.info(f"Over the seeds {list(self.seeds)}: {summary}")
        self.runner.call_hook("after_test_seeds", metrics=summary)
        return summary
