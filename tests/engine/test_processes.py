"""Two processes train and validate as one does. This file is also the script of each process."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.dist import get_rank, get_world_size
from mmengine.hooks import Hook
from mmengine.registry import RUNNERS
from support import ROOT, child_env, load_config, succeed
from torch import nn

from mmlang3d.compat.batches import map_tensors
from mmlang3d.compat.cpu_distributed import start_gloo
from mmlang3d.compat.runner import bare_model
from mmlang3d.engine.processes import share_of_batch
from mmlang3d.models.layers.sync_batch_norm import sync_batch_norms
from mmlang3d.utils.errors import UserError

# The papers' configs, cut down in size alone. None has a setting about processes or BatchNorm.
CASES = {
    "cac-oh_mle_scanrefer": {
        "load_from": None,
        "train_dataloader.batch_size": 2,
        "train_dataloader.dataset.pipeline.3.num_points": 4096,
        "model.detector.tokenizer.num_centers": 256,
        "model.detector.encoder.downsample.num_centers": 128,
        "model.detector.query_generator.grouping.num_centers": 32,
        "model.detector.decoder.num_layers": 4,
        "val_cfg": None,
        "val_dataloader": None,
        "val_evaluator": None,
    },
    "viewsrd_sr3d": {
        "model.channels": 64,
        "model.text_encoder.name": "google/bert_uncased_L-2_H-128_A-2",
        "model.text_encoder.num_layers": 2,
        "model.text_encoder.overrides": {"attention_probs_dropout_prob": 0.0},
        "train_dataloader.batch_size": 4,
        "train_dataloader.dataset.pipeline.2.num_points": 64,
        "train_dataloader.dataset.sentence_cache": None,
        "val_dataloader.dataset.pipeline.2.num_points": 64,
        "val_dataloader.dataset.sentence_cache": None,
        "val_dataloader.dataset.indices": 7,
        "val_dataloader.num_workers": 0,
    },
}


def seeded(results):
    """A sample is drawn the same in whichever process."""
    np.random.seed(0)
    return results


def first_captions(results):
    sample = results["data_samples"]
    if "descriptions" in sample:
        sample.set_metainfo({"descriptions": {k: v[:1] for k, v in sample.descriptions.items()}})
    return results


class WithoutNoise(Hook):
    """No dropout; and float64, in which rounding does not change the winner of a max-pooling."""

    def before_train(self, runner):
        model = bare_model(runner)
        for module in model.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0
            if hasattr(module, "attn_drop"):
                module.attn_drop = 0.0
            if hasattr(module, "train_alphas"):
                module.eval().train = lambda mode=True: None
        model.data_preprocessor.register_forward_hook(lambda *call: map_tensors(widened, call[2]))


def widened(tensor):
    return tensor.double() if tensor.is_floating_point() else tensor


def one_step(name, data, folder):
    """The gradients, the running statistics and the scores after the runner's first step."""
    options = {"work_dir": str(folder), "train_dataloader.num_workers": 0, **CASES[name]}
    options |= {"launcher": "pytorch" if get_world_size() > 1 else "none"}
    config = load_config(name, data, **options)
    config.train_cfg = {"type": "IterBasedTrainLoop", "max_iters": 1}
    config.param_scheduler, config.default_hooks.checkpoint = None, None
    config.optim_wrapper = {"optimizer": {"type": "SGD", "lr": 0.0, "momentum": 0.9}}
    runner = RUNNERS.build(config)
    transforms = runner.train_dataloader.dataset.pipeline.transforms
    transforms[:] = [seeded, *transforms, first_captions]
    runner.register_hook(WithoutNoise())
    model = runner.model.double()
    runner.train()
    state = runner.optim_wrapper.optimizer.state  # after one step, the momentum is the gradient
    history = [json.loads(line) for line in lines_of(folder / "history.jsonl")]
    return {
        "gradients": {
            key: state[p]["momentum_buffer"] for key, p in model.named_parameters() if p in state
        },
        "statistics": {key: value for key, value in model.named_buffers() if "running" in key},
        "scores": [record["scores"] for record in history if "scores" in record],
    }


def lines_of(path):
    return path.read_text().splitlines() if get_rank() == 0 else []


def norm_results(rows):
    """Of a stock BatchNorm2d, for these rows of a batch whose mean is far from zero."""
    torch.manual_seed(0)
    batch, upstream = (torch.randn(3, 4, 5, 2) + 100).requires_grad_(), torch.randn(3, 4, 5, 2)
    norm = nn.BatchNorm2d(4)
    if get_world_size() > 1:
        sync_batch_norms(norm)
    output = norm(batch[rows])
    output.backward(upstream[rows])
    return output.detach(), batch.grad, norm.running_mean, norm.running_var


@pytest.fixture(scope="module")
def two_processes(rooms, tmp_path_factory):
    out, env = tmp_path_factory.mktemp("two"), child_env(rooms, PYTHONPATH=str(ROOT / "tests"))
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    succeed([sys.executable, *launcher, f"--master-port={env['PORT']}", __file__, rooms, out], env)
    return [torch.load(out / f"{rank}.pth", weights_only=True) for rank in range(2)]


@pytest.mark.parametrize("name", CASES)
def test_two_processes_take_the_step_of_one_with_batch_norm_live(
    rooms, two_processes, tmp_path, name
):
    alone, (first, second) = one_step(name, rooms, tmp_path), (own[name] for own in two_processes)
    assert any(value.any() for key, value in alone["statistics"].items() if "mean" in key)
    floor = 1e-9 * max(gradient.norm() for gradient in alone["gradients"].values())
    for key, gradient in alone["gradients"].items():
        assert (second["gradients"][key] - gradient).norm() <= 1e-6 * gradient.norm() + floor, key
    torch.testing.assert_close(first["statistics"], second["statistics"], rtol=0, atol=0)
    torch.testing.assert_close(first["statistics"], alone["statistics"])
    assert first["scores"] == alone["scores"] and bool(alone["scores"]) == ("viewsrd" in name)


def test_a_stock_batch_norm_is_shared_even_with_a_process_that_has_no_rows(two_processes):
    whole = norm_results(slice(None))
    for split in ("uneven", "empty"):
        first, second = (own[split] for own in two_processes)
        joined = (torch.cat([first[0], second[0]]), first[1] + second[1], *second[2:])
        torch.testing.assert_close(joined, whole, rtol=1e-4, atol=1e-4)


def test_a_batch_that_cannot_be_shared_is_refused():
    with pytest.raises(UserError, match=r"batch_size=2 .* 8 processes .*--auto-scale-lr"):
        share_of_batch({"batch_size": 2}, 8)


def main(data, out):
    start_gloo("pytorch", timeout=300)
    rank = get_rank()
    (own_folder := out / f"node{rank}").mkdir()
    os.chdir(own_folder)  # as on several nodes, each with a checkout of its own
    results = {name: one_step(name, data, out / name) for name in CASES}
    results["uneven"] = norm_results([slice(0, 1), slice(1, 3)][rank])
    results["empty"] = norm_results([slice(0, 3), slice(0, 0)][rank])
    torch.save(results, out / f"{rank}.pth")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
