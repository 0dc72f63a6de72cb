"""A t-SNE plot of the view tokens. Shapes: S samples, N views, C channels."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from mmdet3d.registry import DATASETS
from mmengine.dataset import pseudo_collate
from sklearn.manifold import TSNE

from mmlang3d.apis.loading import load_model, read_config
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import PathLike, atomic_path
from mmlang3d.visualization.picture import color_of


@torch.no_grad()
def plot_view_tokens(config: PathLike, checkpoint: PathLike, out: Path, count: int) -> np.ndarray:
    """Returns the plotted places (1 + S, N, 2): the learned tokens, then each sample's."""
    settings = read_config(config)
    model = load_model(checkpoint, settings).model
    if not (settings.model.get("view_tokens") and settings.model.get("scene_module")):
        raise UserError(f"The model of {config} lacks view tokens or a scene module.")
    model.test_views, states = model.num_views, [model.view_tokens.tokens]
    # The scene module drops each view's token, its last row, on the way out.
    last_layer = model.scene_module.layers[-1]
    last_layer.register_forward_hook(lambda _, __, output: states.append(output[0, :, -1]))
    dataset = DATASETS.build(settings.test_dataloader.dataset)
    for index in np.random.default_rng(0).permutation(len(dataset))[:count].tolist():
        model.test_step(pseudo_collate([dataset[index]]))
    tokens = torch.stack(states).cpu()
    flat = tokens.flatten(0, 1).numpy()
    tsne = TSNE(perplexity=min(30, len(flat) - 1), metric="cosine", init="random", random_state=0)
    places = tsne.fit_transform(flat).reshape(*tokens.shape[:2], 2)
    figure = Figure((7, 6), layout="constrained")
    axes = figure.add_subplot(
        xticks=[], yticks=[], title="View tokens: learned (stars), and in each room"
    )
    for view, own in enumerate(places.swapaxes(0, 1)):
        label = f"{360 * view / model.num_views:g}\N{DEGREE SIGN}"
        axes.scatter(own[1:, 0], own[1:, 1], 12, color_of(view), label=label)
        axes.scatter(own[0, 0], own[0, 1], 260, color_of(view), marker="*", edgecolors="black")
    axes.legend(title="View")
    with atomic_path(out) as scratch:
        figure.savefig(scratch, format="png")
    return places
