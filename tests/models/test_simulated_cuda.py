"""Whole models on a simulated GPU: one device throughout, few waits, and the CPU's results."""

import copy
from types import SimpleNamespace

import mmcv.ops
import numpy as np
import pytest
import torch
from mmengine.hooks import RuntimeInfoHook
from mmengine.logging import MessageHub
from mmengine.optim import build_optim_wrapper
from simulated_cuda import CUDA, simulated_cuda
from support import MIXES, batch_of, build, load_config

from mmlang3d import ops
from mmlang3d.apis import CaptionInferencer
from mmlang3d.engine.hooks import FiniteStateHook
from mmlang3d.models import ProjectedAttention
from mmlang3d.models.data_preprocessors.uploads import upload
from mmlang3d.ops import backends
from mmlang3d.synthetic.export import generate_furnished_room

WORDS = 8
FEW_WORDS = {
    "model.network.text_encoder.name": "google/bert_uncased_L-2_H-128_A-2",
    "train_dataloader.dataset.sentences_per_room": 4,
}
NO_SRD = {"train_dataloader.dataset.sentence_cache": None}
LEARNED = {f"model.caption_head.context.attention.learn_{name}": True for name in ("c", "tau")}
FEW_VOXELS = {"train_dataloader.dataset.pipeline.4.num_points": 512}
# Each config, with its overrides and how often a step may wait.
STAGES = {
    "cac-small_detection": ({}, 4),
    "cac-small_mle": (LEARNED, 4),
    "cac-small_scst": ({"model.caption_head.max_length": WORDS}, 10 + 2 * WORDS // 4),
    "cac-dense_mle": (FEW_VOXELS, 4),
    "cac-sp_mle_scanrefer": ({"model.caption_head.max_length": WORDS}, 4),
    "target-classifier-small_rooms": ({}, 4),
    "viewsrd-small_rooms": (NO_SRD, 4),
    "viewsrd-sp_sr3d": ({}, 4),
    "viewsrd-sp_scanrefer": ({}, None),  # it waits for each scan's detections, once in a run
    "starter-viewsrd": (FEW_WORDS, 4),
    "viewsrd-small_layouts": ({"model.fusion": {"_delete_": True, "type": "RelationFusion"}}, 4),
}
# MMDetection3D's own heads wait many times for each scene.
STAGES |= {name: (options, 4 if "viewsrd" in name else None) for name, options in MIXES.items()}


def take_step(model, batch, optimizer):
    """With the hooks that read its losses, in the runner's order."""
    runner = SimpleNamespace(message_hub=MessageHub("simulated"))
    outputs = model.train_step(copy.deepcopy(batch), optimizer)
    for hook in (FiniteStateHook(), RuntimeInfoHook()):
        hook.after_train_iter(runner, 0, None, outputs)
    return outputs


@torch.no_grad()
def scores_of(model, batch):
    (sample,) = model.eval().test_step(copy.deepcopy(batch))
    if "pred_label" in sample:
        return torch.zeros(0), sample.pred_label
    found = sample.pred_instances_3d
    return found.scores_3d.cpu(), found.get("captions")


@pytest.mark.slow
@pytest.mark.parametrize("name", STAGES)
def test_a_step_waits_seldom_and_a_prediction_equals_the_cpus(rooms, name):
    options, most_waits = STAGES[name]
    config = load_config(name, rooms, **options)
    model, dataset = build(config)
    batch, one = batch_of(dataset, 0, len(dataset) - 1), batch_of(dataset, 0)
    on_cpu = scores_of(model, one)
    with simulated_cuda() as device:
        model.to(CUDA)
        on_gpu = scores_of(model, one)
        optimizer = build_optim_wrapper(model, config.optim_wrapper)
        device.waits.clear()
        assert take_step(model.train(), batch, optimizer)["loss"] > 0
    assert most_waits is None or len(device.waits) <= most_waits, "\n".join(device.waits)
    torch.testing.assert_close(on_gpu[0], on_cpu[0], atol=1e-4, rtol=0)
    assert on_gpu[1] == on_cpu[1]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cac-small_mle", "viewsrd-small_rooms"])
def test_a_step_has_at_most_five_uploads_and_the_cpus_losses(rooms, name):
    config = load_config(name, rooms, **(NO_SRD if "viewsrd" in name else {}))
    model, dataset = build(config)
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0  # a CPU drops out of the real tokens alone, and so draws otherwise
        if isinstance(module, ProjectedAttention):
            module.attn_drop = 0.0
    batch = batch_of(dataset, 0, len(dataset) - 1)

    def losses():
        torch.manual_seed(0)
        found = model(**model.data_preprocessor(batch, True), mode="loss")
        return {key: value.item() for key, value in found.items()}

    on_cpu = losses()
    with simulated_cuda() as device:
        model.to(CUDA)
        assert losses() == pytest.approx(on_cpu, rel=1e-4)
        device.uploads.clear()
        losses()
    assert len(device.uploads) <= 5, "\n".join(device.uploads)


@pytest.mark.slow
def test_the_starter_detector_gives_the_cpus_objects():
    scan = generate_furnished_room(np.random.default_rng(0)).scan
    on_cpu = CaptionInferencer(device="cpu")(scan)["predictions"][0]["objects"]
    with simulated_cuda() as device:
        on_gpu = CaptionInferencer(device="cuda")(scan)["predictions"][0]["objects"]
    assert device.uploads and len(on_cpu) > 5
    for ours, expected in zip(on_gpu, on_cpu, strict=True):
        assert (ours["label"], ours["caption"]) == (expected["label"], expected["caption"])
        assert ours["center"] == pytest.approx(expected["center"], abs=2e-3)


def test_tensors_of_any_kinds_go_up_together():
    kinds = (torch.bool, torch.float16, torch.int64, torch.float32, torch.int64)
    tensors = [(9 * torch.rand(rows, 3)).to(kind) for rows, kind in enumerate(kinds, 1)]
    tensors += [torch.rand(4, 5).T, tensors[3]]
    with simulated_cuda() as device:
        moved = upload(tensors, CUDA)
        assert len(device.uploads) == 1 and all(tensor.is_cuda for tensor in moved)
        torch.testing.assert_close([tensor.cpu() for tensor in moved], tensors, atol=0, rtol=0)
        weight = torch.ones((), device=CUDA, requires_grad=True)
        loss = (weight * moved[3]).sum()
        moved[2] += 1  # which must not count as a change to the tensor that the loss has kept
        loss.backward()
        odd = upload([torch.tensor(2.0), torch.zeros(0, 3), moved[0]], CUDA)
        assert [(t.is_cuda, t.shape) for t in odd] == [(True, ()), (True, (0, 3)), (True, (1, 3))]


@pytest.mark.slow
def test_a_tensor_left_on_the_cpu_fails(rooms):
    config = load_config("cac-small_mle", rooms)
    model, dataset = build(config)
    rank_code = model.caption_head.rank_code.clone()
    with simulated_cuda(), pytest.raises(RuntimeError, match="same device"):
        model.to(CUDA).caption_head.rank_code = rank_code
        take_step(model, batch_of(dataset, 0), build_optim_wrapper(model, config.optim_wrapper))


def test_the_device_counts_waits_and_lacks_mmcvs_ops():
    with simulated_cuda() as device:
        values = torch.arange(4.0, device=CUDA)
        values[values > 1] = 0
        assert values.where(values > 0, 5).device == CUDA and not device.waits
        assert values[values > 0].tolist() == [1] and values.cpu().device.type == "cpu"
        assert len(device.waits) == 3 and not device.uploads
        values[[0, 1]] = values.new_tensor([1, 2]) + torch.ones(2).cuda()
        assert len(device.uploads) == 3
        with pytest.raises(RuntimeError, match="no CUDA ops"):
            mmcv.ops.nms(values[None], values[:1], 0.5)


def test_without_triton_sampling_makes_one_trip_to_the_cpu(monkeypatch):
    xyz = torch.rand(2, 300, 3)
    with simulated_cuda() as device:
        monkeypatch.setattr(backends, "is_sound", lambda op, kernel, *_: kernel == "cpu")
        picked = ops.furthest_point_sample(xyz.to(CUDA), 50)
        assert picked.device == CUDA and len(device.waits) == 1
    assert torch.equal(picked, ops.furthest_point_sample(xyz, 50))
