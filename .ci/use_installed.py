"""Run by install-check, from an empty folder, with the installed package alone."""

import json
import os
import shlex
import socket
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np

import mmlang3d

MIM = Path(mmlang3d.__file__).with_name(".mim")
TINY = {"cac": "cac-small_mle.py", "viewsrd": "viewsrd-small_rooms.py"}


def run(command, **variables):
    print(f"$ {command}", flush=True)
    words, env = shlex.split(command), {**os.environ, **variables}
    done = subprocess.run(words, env=env, capture_output=True, text=True, timeout=1800)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-5000:]
    return done.stdout


def config(name):
    (path,) = MIM.rglob(name)
    return path


def two_ranks():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"--launcher pytorch --gpus 2 --port {probe.getsockname()[1]}"


def check_scores(folder, model):
    metrics = json.loads(Path(folder, "metrics.json").read_text())
    assert ("CIDEr@0.25" if model == "cac" else "accuracy") in metrics, metrics
    return metrics


def check_contents():
    distribution = metadata.distribution("mmlang3d")
    assert distribution.read_text("top_level.txt").split() == ["mmlang3d"]
    assert "site-packages" in str(MIM) and list(MIM.parent.glob("ops/_native*"))
    for name in (
        "model-index.yml",
        "tools/train.py",
        "tools/dist_train.sh",
        "configs/cac/metafile.yml",
    ):
        assert (MIM / name).is_file(), name
    # The kernels come built: they need neither a compiler nor the cache.
    code = "print(ops.furthest_point_sample(torch.eye(3)[None], 2, backend='cpu').tolist())"
    bare = {"CXX": "no-such-compiler", "MMLANG3D_CACHE": "empty-cache"}
    assert (
        run(f'python -c "import torch; from mmlang3d import ops; {code}"', **bare) == "[[0, 1]]\n"
    )


def take_inventory_offline():
    """The shipped weights need no download, and a room can be corrected, asked and exported."""
    from mmlang3d.io.formats.ply import write_ply
    from mmlang3d.synthetic.export import generate_furnished_room

    scan = generate_furnished_room(np.random.default_rng(0)).scan
    write_ply(Path("room.ply"), scan.points, scan.colors)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": "no-models", "MMLANG3D_CACHE": "empty-cache"}
    run("mmlang3d infer caption room.ply --out captions --save study.room", **offline)
    objects = json.loads(Path("captions/result.json").read_text())["objects"]
    assert len(objects) > 3 and objects[0]["label"] in objects[0]["caption"], objects
    run("mmlang3d room rename study.room 3 harp")
    run("mmlang3d infer ground study.room 'the harp' --out found", **offline)
    assert json.loads(Path("found/result.json").read_text())["matches"] == [3]
    run("mmlang3d room export study.room inventory.csv points.ply boxes.glb")
    assert "3,harp," in Path("inventory.csv").read_text("utf-8-sig")
    assert b"3 harp" in Path("boxes.glb").read_bytes()


def through_mim(model, name):
    options = "--cfg-options train_cfg.max_epochs=1 load_from=None"
    run(f"mim train mmlang3d {name} {two_ranks()} --yes --work-dir mim/{model} {options}")
    test = f"mim test mmlang3d {name} --checkpoint work_dirs/demo/{model}/model.pth"
    run(f"{test} {two_ranks()} --yes --work-dir mim/{model}")
    assert Path(f"mim/{model}/epoch_1.pth").exists()
    two, one = check_scores(f"mim/{model}", model), check_scores(f"work_dirs/demo/{model}", model)
    assert two.keys() == one.keys()


def through_stock_scripts():
    """A user's own config, written as the manual says."""
    Path("mine.py").write_text(
        '_base_ = __import__("mmlang3d").config_path("cac/small/cac-small_detection.py")\n'
        "train_cfg = dict(max_epochs=2)\n"
    )
    assert "max_epochs=2" in run("mim run mmdet3d print_config mine.py")
    log = run(f"mim train mmdet3d mine.py {two_ranks()} --work-dir stock")
    assert "2 in each process" in log and Path("stock/epoch_2.pth").exists(), log[-3000:]
    for name in ("starter-cac", "viewsrd_nr3d"):
        words = ["mim", "download", "mmlang3d", "--config", name, "--dest", "downloads"]
        refusal = subprocess.run(words, capture_output=True, text=True, timeout=600)
        assert "mmlang3d zoo" in refusal.stderr, refusal.stderr


def main(kind):
    check_contents()
    take_inventory_offline()
    run("mmlang3d demo --train-rooms 4 --val-rooms 3 --work-dir work_dirs/sp")
    run("mmlang3d demo --train-rooms 4 --val-rooms 3 --from-scratch")
    os.environ["MMLANG3D_DATA"] = "work_dirs/demo/data"
    for model, name in TINY.items():
        for folder in (f"work_dirs/sp/{model}", f"work_dirs/demo/{model}"):
            check_scores(folder, model)
            assert Path(folder, "scene.png").exists()
        if kind == "wheel":
            through_mim(model, name)
        elif kind == "old-stack":
            train = f"mmlang3d train {config(name)} --work-dir {model} --cfg-options load_from=None"
            run(f"{train} train_cfg.max_epochs=1")
            assert "resumed epoch: 1" in run(f"{train} train_cfg.max_epochs=2 --resume")
            run(f"mmlang3d test {config(name)} {model}/epoch_2.pth --work-dir {model}")
            check_scores(model, model)
    if kind == "wheel":
        through_stock_scripts()


if __name__ == "__main__":
    main(sys.argv[1])
