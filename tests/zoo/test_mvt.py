"""Imported weights give what MVT's own code gives under the same weights."""

import numpy as np
import pytest
import torch
from mmdet3d.structures import Det3DDataSample
from mmengine.structures import InstanceData
from mmlang3d.viewsrd.importer import import_mvt
from zoo.baseline_files import baseline_weights, save_as_baseline

from mmlang3d.apis.loading import load_model

DROPPED_BIAS = -0.08451182


@pytest.fixture(scope="module")
def baseline(parity):
    return dict(np.load(parity / "mvt/generated_room.npz"))


@pytest.fixture(scope="module")
def model(parity, baseline, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mvt")
    (folder / "vocab.txt").write_text("\n".join(baseline["vocabulary"]) + "\n")
    save_as_baseline(folder / "baseline.pth", baseline_weights(parity / "mvt"))
    import_mvt(folder / "baseline.pth", folder / "ours.pth", folder / "vocab.txt")
    return load_model(folder / "ours.pth", device="cpu").model.requires_grad_(False)


def logits_of(model, baseline, sentences, rows):
    boxes, points = (
        torch.from_numpy(baseline[k][rows]).float() for k in ("boxes", "object_points")
    )
    candidates = InstanceData(boxes=boxes, colors=torch.zeros(len(boxes), 3))
    samples = [
        Det3DDataSample(metainfo={"sentences": [str(text)]}, candidates=candidates)
        for text in sentences
    ]
    return model({"object_points": [points] * len(samples)}, samples)[:, -1] + DROPPED_BIAS


def test_padded_logits(model, baseline):
    ours = logits_of(model, baseline, baseline["sentences"], slice(None))
    np.testing.assert_allclose(ours[:, :14], baseline["padded_logits"][:, :14], rtol=0, atol=2e-4)
    assert ours[:, 14:].isinf().all()


def test_plain_logits(model, baseline, monkeypatch):
    monkeypatch.setattr(model, "padded_slots", None)
    monkeypatch.setattr(model, "reads_text_padding", False)
    ours = logits_of(model, baseline, baseline["sentences"], baseline["plain_rows"])
    np.testing.assert_allclose(ours, baseline["plain_logits"], rtol=0, atol=2e-4)
