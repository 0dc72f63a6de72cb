"""Captioners of checkpoint format 1, whose type names and keys have changed since."""

import re

import pytest
import torch
from mmdet3d.registry import MODELS
from support import load_config

from mmlang3d.zoo.checkpoints import read_checkpoint
from mmlang3d.zoo.format import FORMAT_KEY
from mmlang3d.zoo.settings import SETTINGS_KEY, as_plain_data


def opened(tmp_path, model, weights, pipeline=()):
    meta = {FORMAT_KEY: 1, SETTINGS_KEY: {"model": model, "pipeline": list(pipeline)}}
    torch.save({"meta": meta, "state_dict": weights}, tmp_path / "old.pth")
    checkpoint = read_checkpoint(tmp_path / "old.pth")
    return checkpoint["meta"][SETTINGS_KEY], checkpoint["state_dict"]


def test_a_detector_captioner_becomes_cac_over_the_adapter(tmp_path):
    config = load_config("votenet-caption_scanrefer", tmp_path).model
    weights, plain = MODELS.build(config).state_dict(), as_plain_data({"model": config})["model"]
    old_model = plain | {"type": "DetectorCaptioner", "detector": plain["detector"]["detector"]}
    old_weights = {key.removeprefix("detector."): value for key, value in weights.items()}
    assert {key.split(".")[0] for key in old_weights} == {
        "detector",
        "seed_token",
        "size_token",
        "caption_head",
    }
    settings, migrated = opened(tmp_path, old_model, old_weights)
    torch.testing.assert_close(migrated, dict(weights))
    MODELS.build(settings["model"]).load_state_dict(migrated)


@pytest.mark.parametrize("has_mirror", [False, True])
def test_a_patch_cac_gets_the_superpoint_names(tmp_path, has_mirror):
    detector = {"type": "PatchDetector", "encoder": {"type": "PatchEncoder", "channels": 8}}
    detector |= {"head": {"type": "PatchMaskHead"}} | ({"mirror": False} if has_mirror else {})
    weights = {
        "detector.encoder.embed.0.bias": torch.ones(8),
        "detector.head.encoder.a": torch.ones(1),
    }
    model = {"type": "PatchCAC", "detector": detector}
    settings, migrated = opened(tmp_path, model, weights, [{"type": "PackScanPatches"}])
    assert list(migrated) == ["detector.backbone.embed.0.bias", "detector.head.encoder.a"]
    assert re.findall(r"'type': '(\w+)'", str(settings)) == [
        *(
            "CAC",
            "SuperpointDetector",
            "SuperpointMaskHead",
            "SuperpointBackbone",
            "PackSuperpoints",
        )
    ]
    assert "mirror" not in settings["model"]["detector"]
