"""The command that trains the starter weights again, cut down to a trial."""

import numpy as np
import pytest
import torch
from support import weights_of

from mmlang3d.apis import GroundingInferencer
from mmlang3d.commands.jobs.starter import rebuild_starter
from mmlang3d.synthetic.export import generate_furnished_room
from mmlang3d.zoo.index import SHIPPED_FOLDER

pytestmark = pytest.mark.slow


def test_a_trial_packs_models_like_the_shipped_ones_and_resumes(tmp_path):
    out = tmp_path / "weights"
    rebuild_starter(tmp_path / "work", None, 4, out, trial=True)

    grounder = out / "starter-viewsrd.pth"
    first = weights_of(grounder)
    for path in (grounder, out / "starter-cac.pth"):
        new, shipped = (weights_of(folder / path.name) for folder in (out, SHIPPED_FOLDER))
        assert {k: v.shape for k, v in new.items()} == {k: v.shape for k, v in shipped.items()}
    assert {p.name for p in out.iterdir()} == {p.name for p in SHIPPED_FOLDER.iterdir()}
    frozen = weights_of(out / "viewsrd-sp.pth")["object_encoder.frozen.embed.0.weight"]
    for name in ("starter-cac", "cac-sp"):  # all three have this run's backbone
        assert weights_of(out / f"{name}.pth")["detector.backbone.embed.0.weight"].equal(frozen)
    scan = generate_furnished_room(np.random.default_rng(5)).scan
    # The trial's own detector finds nothing yet, so this asks among the shipped one's boxes.
    ground = GroundingInferencer(weights=str(grounder))
    room = ground.room(np.hstack([scan.points, scan.colors]))
    assert room.ask("the chair")["objects"]

    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("work/*/*_1.pth")}
    grounder.unlink()
    rebuild_starter(tmp_path / "work", None, 4, out, trial=True)
    torch.testing.assert_close(weights_of(grounder), first, rtol=0, atol=0)
    assert len(written) == 4  # one checkpoint of each training, and none is trained again
    assert {path: path.stat().st_mtime_ns for path in written} == written
