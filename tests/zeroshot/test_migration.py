"""Checkpoints in which the rule-based grounder was still a subclass of ViewSRD."""

import pytest
import torch
from support import load_config

from mmlang3d.apis.loading import load_model
from mmlang3d.zoo.checkpoints import find_checkpoint, read_checkpoint
from mmlang3d.zoo.format import FORMAT_KEY
from mmlang3d.zoo.settings import SETTINGS_KEY


@pytest.mark.parametrize("with_config", [False, True])
def test_a_stored_grounder_opens_with_every_weight_in_its_place(tmp_path, with_config):
    old = read_checkpoint(find_checkpoint("starter-viewsrd"))
    weights, settings = old["state_dict"], old["meta"][SETTINGS_KEY]
    old["state_dict"] = {
        name.removeprefix("network.").replace("hints.", "cues."): value
        for name, value in weights.items()
    }
    flat = {"type": "GuidedViewSRD", "network_weight": 0.7}
    settings["model"], old["meta"][FORMAT_KEY] = settings["model"]["network"] | flat, 1
    torch.save(old, tmp_path / "old.pth")

    config = load_config("starter-viewsrd", tmp_path) if with_config else None
    model = load_model(tmp_path / "old.pth", config).model
    assert type(model).__name__ == "RuleBasedGrounder"
    assert with_config or model.network_weight == 0.7
    assert list(model.state_dict()) == list(weights)  # a stored optimiser goes by this order
    torch.testing.assert_close(model.state_dict(), weights, check_dtype=False)
