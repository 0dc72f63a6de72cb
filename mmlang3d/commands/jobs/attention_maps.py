"""One object's attention, in each layer whose tokens have places in the room."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet3d.registry import DATASETS
from mmengine import Config
from mmengine.dataset import pseudo_collate
from torch import Tensor

from mmlang3d.apis.loading import load_model
from mmlang3d.io.store import read_stored_scan
from mmlang3d.models.layers.attention import recorded_attention
from mmlang3d.models.layers.attention_probes import Heads, entropy_share
from mmlang3d.structures import boxes_of
from mmlang3d.utils.errors import UserError, abridged
from mmlang3d.utils.files import PathLike
from mmlang3d.visualization.attention import AttentionMap, save_attention_maps


def plot_attention(
    config: Config, checkpoint: PathLike, out: Path, scan_id: str | None, object_id: int | None
) -> list[AttentionMap]:
    """``object_id`` is that of a GT object. The token nearest to its centre stands for it."""
    model = load_model(checkpoint, config).model
    dataset = DATASETS.build(config.test_dataloader.dataset)
    index = _sample_index(dataset, scan_id, object_id)
    info = dataset.get_data_info(index)
    scan = read_stored_scan(Path(info["scan_path"]))
    objects = {item.id: item for item in scan.objects if item.has_box}
    if object_id is None:
        spoken_of = (info.get("target_id"), *info.get("descriptions", ()), *objects)
        object_id = next((id_ for id_ in spoken_of if id_ in objects), None)
    if object_id not in objects:
        known = abridged([f"{item.id} ({item.label})" for item in objects.values()], 40)
        raise UserError(f"{scan.id} has no object {object_id}. It has {known or 'none'}.")
    box = boxes_of([objects[object_id]])[0]
    maps = list(attention_maps(model, dataset[index], box[:3]))
    if not maps:
        raise UserError("The model has no attention layer of ours whose tokens have places.")
    title = f"{scan.id}, object {object_id} ({objects[object_id].label})"
    title += f": {info['sentences'][0]}" if "sentences" in info else ""
    save_attention_maps(maps, scan.points, box, title, out)
    return maps


@torch.no_grad()
def attention_maps(
    model: Any, packed: dict[str, Any], center: np.ndarray
) -> Iterator[AttentionMap]:
    """For the token nearest to ``center`` (3,), in metres; in ViewSRD's first view."""
    places: dict[str, Tensor] = {}  # of a layer's tokens, by how the layer's name ends
    if "candidates" in packed["data_samples"]:
        places["self_attention"] = packed["data_samples"].candidates.boxes[:, :3]

    def note_queries(_: Any, arguments: Any, __: Any) -> None:
        places["oac_attention"] = places["cao_attention"] = arguments[0].positions[0]

    head = dict(model.named_children()).get("caption_head")
    handle = None if head is None else head.register_forward_hook(note_queries)
    with recorded_attention(model) as calls:
        model.test_step(pseudo_collate([packed]))
    if handle is not None:
        handle.remove()
    for name, (layer, heads) in calls.items():
        if (xyz := _places_of(name, heads, places)) is None:
            continue
        query = (xyz - xyz.new_tensor(center)).norm(dim=1).argmin()[None].to(heads.q.device)
        weights, is_open = layer.weights(heads, 0, query), heads.open_keys(0, query)
        ratios = (weights * is_open.sum(-1, keepdim=True)).mean(0)[0, : len(xyz)]
        ratios = ratios.where(is_open.any(0)[0, : len(xyz)], torch.nan)
        numbers = {"entropy": entropy_share(weights, is_open), **layer.geometry()}
        yield AttentionMap(name, xyz.cpu().numpy(), int(query), ratios.cpu().numpy(), numbers)


def _places_of(name: str, heads: Heads, places: dict[str, Tensor]) -> Tensor | None:
    if heads.neighbors is not None:
        return heads.neighbors.xyz[0]
    return None if name.startswith("text_module.") else places.get(name.rpartition(".")[2])


def _sample_index(dataset: Any, scan_id: str | None, object_id: int | None) -> int:
    """In grounding, a sentence about the object if there is one, and else any about its room."""
    infos = [dataset.get_data_info(index) for index in range(len(dataset))]
    if "scan_id" not in infos[0]:
        raise UserError("The config's test set has no scan of ours to draw.")
    scan_id = scan_id or infos[0]["scan_id"]
    own = [index for index, info in enumerate(infos) if info["scan_id"] == scan_id]
    if not own:
        known = abridged(sorted({info["scan_id"] for info in infos}))
        raise UserError(f"The config's test set has no scan {scan_id}. It has {known}.")
    return next((index for index in own if infos[index].get("target_id") == object_id), own[0])
