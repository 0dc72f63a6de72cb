"""What makes a training step quick on a GPU must leave its results alone."""

import copy

import pytest
import torch
from mmengine.optim import build_optim_wrapper
from simulated_cuda import CUDA, simulated_cuda
from support import batch_of, build, load_config, losses_and_gradients

from mmlang3d.compat.precision import full_precision
from mmlang3d.engine.gpu_step import GpuStepHook
from mmlang3d.models.layers import set_abstraction
from mmlang3d.models.layers.attention import recorded_attention
from mmlang3d.utils.errors import UserError

matmul = torch.backends.cuda.matmul
FEW_LAYERS = {
    "cac-small_mle": {"model.detector.decoder.num_layers": 1},
    "viewsrd-small_rooms": {
        "train_dataloader.dataset.sentence_cache": None,
        "model.fusion.num_layers": 1,
        "model.scene_module.num_layers": 1,
    },
}


def test_tf32_is_for_a_gpus_training_steps_and_not_their_geometry():
    layer, hook = torch.nn.Linear(2, 2), GpuStepHook(tf32=True)
    with hook.applied_to(layer):
        assert not matmul.allow_tf32
    with simulated_cuda(), hook.applied_to(layer.to(CUDA)):
        with full_precision(CUDA):
            assert not matmul.allow_tf32
        assert matmul.allow_tf32
    assert not matmul.allow_tf32


@pytest.mark.skipif(torch.__version__ < "2.6", reason="gpu_step.compile needs torch 2.6")
@pytest.mark.slow
@pytest.mark.parametrize("name", FEW_LAYERS)
def test_the_fixed_shape_parts_compile_whole_and_give_the_same_losses(rooms, name):
    model, dataset = build(load_config(name, rooms, **FEW_LAYERS[name]))
    for module in model.modules():
        for rate in {"p", "attn_drop"} & vars(module).keys():
            setattr(module, rate, 0.0)
    batch, graphs = batch_of(dataset, 0, len(dataset) - 1), []

    def noting(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    def results(hook):
        torch.manual_seed(0)
        with hook.applied_to(model):
            losses, gradients = losses_and_gradients(model, batch)
        return losses, torch.cat([gradient.flatten() for gradient in gradients.values()])

    torch.compiler.reset()
    compiling = GpuStepHook(compile={"backend": noting, "fullgraph": True})
    with recorded_attention(model):
        eager = results(compiling)
    assert not graphs
    compiled = results(compiling)
    assert len(graphs) == len(model.fixed_shape_parts())
    assert not any("forward" in vars(module) for module in model.modules())
    torch.testing.assert_close(compiled[0], eager[0], rtol=1e-4, atol=1e-5)
    assert (compiled[1] - eager[1]).norm() < 0.01 * eager[1].norm()


def test_a_model_without_such_parts_cannot_be_compiled():
    with (
        pytest.raises(UserError, match=r"gpu_step\.compile"),
        GpuStepHook(compile=True).applied_to(torch.nn.Linear(2, 2)),
    ):
        pass


def test_the_loaders_sample_stands_in_for_the_models(rooms, monkeypatch):
    packing = {"train_dataloader.dataset.pipeline.4.furthest_points": 600}
    model, dataset = build(load_config("cac-small_detection", rooms, **packing))
    inputs = batch_of(dataset, 0)["inputs"]
    own = model.eval().extract_feat({"points": inputs["points"]})
    short = inputs | {"furthest_points": [inputs["furthest_points"][0][:9]]}
    assert torch.equal(model.extract_feat(short).boxes, own.boxes)
    monkeypatch.setattr(set_abstraction, "furthest_point_sample", None)
    assert torch.equal(model.extract_feat(inputs).boxes, own.boxes)


@pytest.mark.skipif(torch.__version__ < "2.4", reason="AdamW is fused from torch 2.4")
@pytest.mark.parametrize(
    ("name", "is_fused"),
    [("cac_detection_scannet", True), ("cac-oh_scst_nr3d", True), ("mvt-plain_scanrefer", False)],
)
def test_adamw_is_fused_on_a_gpu(name, is_fused):
    settings = copy.deepcopy(load_config(name, "data").optim_wrapper) | {"paramwise_cfg": None}
    with simulated_cuda():
        wrapper = build_optim_wrapper(torch.nn.Linear(2, 2).to(CUDA), settings)
    assert bool(wrapper.optimizer.defaults["fused"]) == is_fused
