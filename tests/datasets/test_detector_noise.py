"""Labelled boxes as a classifier or a detector would give them, and flipped rooms."""

import json

import numpy as np
import pytest

from mmlang3d.datasets.candidates import Candidates
from mmlang3d.datasets.transforms import (
    ImitateDetector,
    LoadPredictedLabels,
    RandomMirror,
    SelectContext,
)
from mmlang3d.geometry.boxes import pair_iou
from mmlang3d.utils.errors import DataError

LABELS = ["chair", "wall", "trash can", "bed", *["box"] * 30]


def sample(sentence="the chair by the cans"):
    count = len(LABELS)
    boxes = np.float32([[3 * n + 1, 2, 0, 1, 1, 1] for n in range(count)])
    colors = np.zeros((count, 3), np.float32)
    candidates = Candidates(np.arange(count), boxes, np.array(LABELS, object), colors, None)
    given = {"scan_id": "room", "target_id": 0, "target_label": "chair", "answers": [0]}
    return given | {"candidates": candidates, "sentences": [sentence]}


def test_predicted_labels_replace_the_ground_truth(tmp_path):
    file = tmp_path / "labels.json"
    file.write_text(json.dumps({"room": {"0": "Office_Chair", "3": "couch"}}))
    labels = LoadPredictedLabels(file)(sample())["candidates"].labels
    assert list(labels[:4]) == ["office chair", "", "", "couch"]  # no ground-truth label leaks
    assert list(LoadPredictedLabels(file, rate=0)(sample())["candidates"].labels) == LABELS
    with pytest.raises(DataError, match="has no labels for hall"):
        LoadPredictedLabels(file)(sample() | {"scan_id": "hall"})


def test_detector_noise_misses_anything_but_the_target():
    found = [ImitateDetector(miss_rate=0.5)(sample())["candidates"] for _ in range(50)]
    assert all(0 in item.ids and "wall" not in item.labels for item in found)
    assert 15 < sum(3 in item.ids for item in found) < 35
    assert all(len(set(item.ids)) == len(item) for item in found)
    overlaps = [pair_iou(item.boxes[0], sample()["candidates"].boxes[0]) for item in found]
    assert 0.6 < np.mean(overlaps) < 0.85


def test_a_small_context_keeps_what_the_sentence_names():
    kept = SelectContext(2, keep_named=True)(sample())["candidates"]
    assert sorted(kept.labels) == ["chair", "trash can"]


def test_a_flipped_room_swaps_left_and_right(monkeypatch):
    monkeypatch.setattr(np.random, "rand", lambda: 0.9)
    flipped = RandomMirror()(sample("the leftmost upright chair, right next to the right bed"))
    assert flipped["sentences"] == ["the rightmost upright chair, right next to the left bed"]
    assert flipped["candidates"].boxes[0].tolist() == [-1, 2, 0, 1, 1, 1]


def test_a_tests_context_does_not_depend_on_the_answer():
    tested = {"sampling_seed": 0}
    assert len(SelectContext(2)(sample() | tested)["candidates"]) == len(LABELS)
    assert len(SelectContext(2, in_tests=True)(sample() | tested)["candidates"]) == 2
