"""Generated rooms as labelled boxes, with sentences. Nothing is scanned, and nothing is stored."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from mmdet3d.registry import DATASETS
from mmengine.dataset import Compose
from torch.utils.data import Dataset

from mmlang3d.structures.cloud import GRAY
from mmlang3d.structures.reference import plain_sentence

from .candidates import Candidates

# The generator is imported where it is used, so that inference does not load it.
if TYPE_CHECKING:
    from mmlang3d.synthetic.sentences.templates import Sentence, TemplateGenerator
    from mmlang3d.synthetic.sketch import RoomSketch

_LENGTH = 10**6


@DATASETS.register_module()
class GeneratedLayoutDataset(Dataset):
    """Each sample is a room's ``candidates`` with new ``queries``, for training a grounder that
    reads labels. It has no end. Its pipeline needs no ``LoadCandidates``.

    Args:
        pipeline: the configs of its steps.
        num_rooms: how many it goes round. A room depends only on the seed and its number.
        sentences_per_room: how many are tried; an object that nothing tells apart gets none.
        gray_rate: the share of rooms that have no colour.
        seed: of the rooms.
    """

    def __init__(
        self,
        pipeline: Sequence[dict[str, Any]],
        num_rooms: int,
        sentences_per_room: int = 16,
        gray_rate: float = 0.3,
        seed: int = 0,
    ) -> None:
        from mmlang3d.synthetic.assets.catalog import LABELS

        self.pipeline, self.num_rooms = Compose(pipeline), num_rooms
        self.sentences_per_room, self.gray_rate, self.seed = sentences_per_room, gray_rate, seed
        self._rooms: dict[int, tuple[Candidates, TemplateGenerator]] = {}
        self.metainfo = {"classes": tuple(LABELS), "is_generated": True}

    def __len__(self) -> int:
        return _LENGTH

    def __getitem__(self, index: int) -> Any:
        return self.pipeline(self.get_data_info(index))

    def get_data_info(self, index: int) -> dict[str, Any]:
        candidates, templates = self._room(index % self.num_rooms)
        templates.reseed(np.random.default_rng([self.seed, 1, index]))
        sentences = list(templates.puzzles(self.sentences_per_room))
        if not sentences:
            return self.get_data_info(index + 1)
        return {
            "scan_id": f"layout{index % self.num_rooms}",
            "candidates": candidates,
            "queries": [_query(candidates, sentence) for sentence in sentences],
        }

    def _room(self, number: int) -> tuple[Candidates, TemplateGenerator]:
        from mmlang3d.synthetic.sentences.templates import TemplateGenerator
        from mmlang3d.synthetic.sketch import sketch_room

        if number not in self._rooms:
            rng = np.random.default_rng([self.seed, 0, number])
            room = sketch_room(rng, has_color=rng.random() >= self.gray_rate)
            self._rooms[number] = _candidates(room), TemplateGenerator(room, rng)
        return self._rooms[number]


def _candidates(room: RoomSketch) -> Candidates:
    from mmlang3d.synthetic.assets.kinds import COLORS

    return Candidates(
        np.arange(len(room.objects)),
        np.array([item.box for item in room.objects], np.float32),
        np.array([item.label for item in room.objects], object),
        np.array([COLORS.get(item.color, (GRAY,) * 3) for item in room.objects], np.float32),
        None,
    )


def _query(candidates: Candidates, sentence: Sentence) -> dict[str, Any]:
    return {
        "sentences": [plain_sentence(sentence.text)],
        "target_label": sentence.label,
        "anchors": [{"label": candidates.labels[anchor]} for anchor in sentence.anchors],
        "answers": [*sentence.anchors, *sentence.targets],
    }
