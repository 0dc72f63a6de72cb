"""A t-SNE plot of the view tokens. Shapes: S samples, N views, C channels."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from mmdet3d.registry import DATASETS, MODELS
from mmengine import Config
from mmengine.dataset import pseudo_collate
from sklearn.manifold import TSNE

from mmlang3d.apis.loading import load_model
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import PathLike, atomic_path
from mmlang3d.visualization.picture import color_of


def plot_view_tokens(config: Config, checkpoint: PathLike, out: Path, count: int) -> np.ndarray:
    """Returns the places (2, 1 + S, N, 2), of the trained model and then of an untrained one.

    Each has the tokens themselves first, and then what they become in each sample.
    """
    if not (config.model.get("view_tokens") and config.model.get("scene_module")):
        raise UserError(f"The model of {config.filename} lacks view tokens or a scene module.")
    trained = load_model(checkpoint, config).model
    dataset = DATASETS.build(config.test_dataloader.dataset)
    torch.manual_seed(0)
    untrained = MODELS.build(config.model).to(trained.view_tokens.tokens.device).eval()
    untrained.class_names.bind_training_data(dataset)
    indices = np.random.default_rng(0).permutation(len(dataset))[:count].tolist()
    samples = [dataset[index] for index in indices]
    figure, panels = Figure((13, 6), layout="constrained"), []
    figure.suptitle("View tokens (stars), and what they become in each room")
    for number, (title, model) in enumerate({"Trained": trained, "Untrained": untrained}.items()):
        axes = figure.add_subplot(1, 2, number + 1, xticks=[], yticks=[], title=title)
        panels.append(_flattened(_token_states(model, samples)))
        for view, own in enumerate(panels[-1].swapaxes(0, 1)):
            label = f"{360 * view / model.num_views:g}\N{DEGREE SIGN}"
            axes.scatter(own[1:, 0], own[1:, 1], 12, color_of(view), label=label)
            axes.scatter(own[0, 0], own[0, 1], 260, color_of(view), marker="*", edgecolors="black")
        axes.legend(title="View")
    with atomic_path(out) as scratch:
        figure.savefig(scratch, format="png")
    return np.stack(panels)


@torch.no_grad()
def _token_states(model: Any, samples: list[Any]) -> np.ndarray:
    """(1 + S, N, C)."""
    model.test_views, states = model.num_views, [model.view_tokens.tokens]
    # The scene module drops each view's token, its last row, on the way out.
    last_layer = model.scene_module.layers[-1]
    last_layer.register_forward_hook(lambda _, __, output: states.append(output[0, :, -1]))
    for sample in samples:
        model.test_step(pseudo_collate([sample]))
    return torch.stack(states).cpu().numpy()


def _flattened(states: np.ndarray) -> np.ndarray:
    """(1 + S, N, C) to (1 + S, N, 2)."""
    flat = states.reshape(-1, states.shape[-1])
    tsne = TSNE(perplexity=min(30, len(flat) - 1), metric="cosine", init="random", random_state=0)
    return tsne.fit_transform(flat).reshape(*states.shape[:2], 2)
