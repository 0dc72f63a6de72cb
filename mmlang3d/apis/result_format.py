"""A scan's result, as Python gets it and as it is written. docs/inference.md gives the format."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from mmdet3d.structures import DepthInstance3DBoxes, Det3DDataSample
from mmengine.structures import InstanceData

from mmlang3d.structures.frame import UPRIGHT
from mmlang3d.structures.room import Answer, Room

RESULT_VERSION = 2
_BEST = 5  # objects that a written answer lists, beside its matches
_BRIEF = ("id", "label", "score", "mention")

Json = dict[str, Any]


def result_of(room: Room, answers: Sequence[Answer], checkpoint: str, notes: Sequence[str]) -> Json:
    """Each answer ranks every object. ``notes`` are the warnings about the models."""
    heading = {
        "format_version": RESULT_VERSION,
        "scan": str(room.path),
        "checkpoint": checkpoint,
        "warnings": [*room.warnings, *notes],
        "frame": {
            "name": "input",
            "up": room.frame.up,
            "units": room.frame.units,
            "scale": room.frame.scale,
            "steps": list(room.steps),
            "to_model": room.frame.matrix.tolist(),
        },
    }
    if answers:
        first = copy.deepcopy(answers[0])
        return {**heading, "candidates": room.origin, **first, "queries": list(answers)}
    return {**heading, "objects": room.objects}


def written_form(result: Json) -> Json:
    """With each object described once, in the first answer's ranking."""
    if "queries" not in result:
        return result
    queries = [brief_answer(query) for query in result["queries"]]
    return result | {"anchors": queries[0]["anchors"], "queries": queries}


def brief_answer(answer: Mapping[str, Any]) -> Json:
    """With only its matches and its best few objects, and only enough of each to know it by."""
    matches = set(answer["matches"])
    best = [
        item for rank, item in enumerate(answer["objects"]) if rank < _BEST or item["id"] in matches
    ]
    return {**answer, "objects": _brief(best), "anchors": _brief(answer["anchors"])}


def _brief(objects: Sequence[Json]) -> list[Json]:
    return [{key: item[key] for key in _BRIEF if key in item} for item in objects]


def rankings_of(result: Json) -> list[list[tuple[int, float]]]:
    """What :func:`written_form` leaves out: for each answer, every object's id and probability."""
    queries = result.get("queries", ())
    return [[(item["id"], item["score"]) for item in query["objects"]] for query in queries]


def whole_form(written: Json, rankings: Sequence[Sequence[tuple[int, float]]]) -> Json:
    """The result again, from its :func:`written_form` and its :func:`rankings_of`."""
    if "queries" not in written:
        return written
    by_id = {item["id"]: item for item in written["objects"]}

    def whole(query: Json, ranking: Sequence[tuple[int, float]]) -> Json:
        objects = [by_id[object_id] | {"score": score} for object_id, score in ranking]
        anchors = [by_id[item["id"]] | item for item in query["anchors"]]
        return query | {"objects": copy.deepcopy(objects), "anchors": copy.deepcopy(anchors)}

    queries = [whole(*pair) for pair in zip(written["queries"], rankings, strict=True)]
    return written | {"anchors": copy.deepcopy(queries[0]["anchors"]), "queries": queries}


def data_samples(result: Json, classes: Sequence[str]) -> list[Det3DDataSample]:
    """MMDetection3D's boxes need z up, so they are in the input's frame set upright."""
    upright = UPRIGHT[result["frame"]["up"]]
    meta = {key: value for key, value in result.items() if key not in ("objects", "queries")}
    samples = []
    for query in result.get("queries", [result]):
        objects = query["objects"]
        rows = [[*upright @ o["center"], *np.abs(upright) @ o["size"], o["yaw"]] for o in objects]
        found = InstanceData(
            bboxes_3d=DepthInstance3DBoxes(np.reshape(rows, (-1, 7)), origin=(0.5, 0.5, 0.5)),
            corners=np.reshape([o["corners"] for o in objects], (-1, 8, 3)),
            scores_3d=torch.tensor([o["score"] for o in objects]),
            labels_3d=torch.tensor(
                [classes.index(o["label"]) if o["label"] in classes else -1 for o in objects],
                dtype=torch.long,
            ),
            captions=[o["caption"] for o in objects],
            object_ids=torch.tensor([o["id"] for o in objects], dtype=torch.long),
        )
        if "matches" in query:
            found.is_match = torch.tensor([o["id"] in query["matches"] for o in objects])
        own_meta = {key: query.get(key, value) for key, value in meta.items()}
        samples.append(Det3DDataSample(metainfo=own_meta, pred_instances_3d=found))
    return samples
