"""Every answer of the tables in docs/extending.md: a yes takes a step, and a no says why not."""

import re
from copy import deepcopy

import pytest
import torch
from mmdet3d.models import GroupFree3DHead
from mmdet3d.models.roi_heads.bbox_heads import H3DBboxHead
from mmdet3d.registry import MODELS
from support import ROOT, batch_of, build, load_config, losses_and_gradients
from text_models import save_text_model

from mmlang3d.utils.errors import UserError


def answers(heading):
    """Each (row, column, whether it says yes) of the table whose first column has the heading."""
    text = (ROOT / "docs/extending.md").read_text()
    table = re.search(rf"^\| {heading} \|.*?\n\n", text, re.M | re.S)[0].strip().split("\n")
    (_, *columns), _, *rows = ([c.strip(" `") for c in line.split("|")[1:-1]] for line in table)
    return [
        (row[0], column, {"yes": True, "no": False}[answer])
        for row in rows
        for column, answer in zip(columns, row[1:], strict=True)
        if column != "Note"
    ]


@torch.no_grad()
def with_plausible_boxes(model):
    """These untrained heads give boxes that hold no point, and so no detection."""
    for head in model.modules():
        if isinstance(head, GroupFree3DHead):
            head.prediction_heads[-1].conv_reg.bias[-3:] = 2.0
        if isinstance(head, H3DBboxHead):
            head.bbox_pred[-1].weight *= 0.01
            head.bbox_coder.mean_sizes = [[2.0, 2.0, 2.0]] * 18
    return model


def take_a_step(config, parts):
    """The model after a step that reaches every weight whose name starts with one of ``parts``."""
    model, dataset = build(config)
    model.init_weights()
    with_plausible_boxes(model)
    _, gradients = losses_and_gradients(model, batch_of(dataset, 0, 1))
    own = {name: value for name, value in gradients.items() if name.startswith(parts)}
    assert own and not [name for name, value in own.items() if value is None]
    assert all(value.isfinite().all() for value in own.values())
    assert any(value.any() for value in own.values())
    torch.optim.SGD(model.parameters(), 1e-4).step()
    with torch.no_grad():
        return model.eval().test_step(batch_of(dataset, 0, 1))


SSG = {"type": "PointNet2SASSG", "num_points": (32, 8), "radius": (0.4, 0.8), "num_samples": (4, 4)}
SSG |= {"sa_channels": ((8, 16), (8, 16)), "fp_channels": ((16, 16),), "in_channels": 6}
MSG = {"type": "PointNet2SAMSG", "num_points": (16,), "radii": ((0.4, 0.8),), "in_channels": 6}
MSG |= {"num_samples": ((4, 4),), "sa_channels": (((8,), (8,)),), "aggregation_channels": (16,)}
MSG |= {"fps_mods": ("D-FPS",), "fps_sample_range_lists": (-1,), "out_indices": (0,)}
DGCNN = {"in_channels": 6, "gf_channels": ((4,),) * 3, "fa_channels": (4,), "num_samples": (4,) * 3}
BACKBONES = {  # each ends with 16 channels
    "PointNet2SASSG": SSG,
    "PointNet2SAMSG": MSG,
    "DGCNNBackbone": DGCNN,
    "MultiBackbone": {"num_streams": 2, "backbones": SSG},
    "SuperpointBackbone": {"channels": 16, "layers": ["near"], "num_seeds": 32},
}


@pytest.fixture(scope="module")
def text_models(tmp_path_factory):
    return tmp_path_factory.mktemp("text_models")


def small_grounder(name, rooms, text_models, family="BERT"):
    if not (text_models / family).exists():
        save_text_model(family, text_models / family)
    changes = {"channels": 16, "fusion.num_layers": 1, "scene_module.num_layers": 1}
    changes |= {f"{p}.feedforward_channels": 8 for p in ("fusion", "scene_module", "text_module")}
    config = load_config(name, rooms, **{f"model.{key}": value for key, value in changes.items()})
    config.model.text_encoder = {
        "type": "HuggingFaceTextEncoder",
        "name": str(text_models / family),
    }
    config.model.object_encoder.update(out_channels=16)
    config.model.object_encoder.backbone = SSG
    for step in config.train_dataloader.dataset.pipeline:
        if step.type == "LoadStoredScan":
            step.features = ["color"]
        if "num_points" in step:
            step.num_points = 1024 if step.type == "SampleScanPoints" else 48
    return config


@pytest.mark.parametrize(("backbone", "encoder", "is_yes"), answers("Backbone"))
def test_backbones_as_object_encoders(rooms, text_models, backbone, encoder, is_yes):
    name = {"BackboneObjectEncoder": "dgcnn", "DetectorFeatureEncoder": "votenet"}[encoder]
    config = small_grounder(f"viewsrd-{name}_sr3d", rooms, text_models)
    for kind in backbone.split("`, `"):
        config.model.object_encoder.backbone = {"type": kind, **BACKBONES.get(kind, {})}
        if is_yes:
            assert len(take_a_step(config, "object_encoder")[0].pred_instances_3d) > 1
        else:
            with pytest.raises(UserError, match=f"^{kind.rpartition('.')[2]} reads"):
                MODELS.build(config.model)


@pytest.mark.parametrize(("family", "_", "is_yes"), answers("Text model"))
def test_text_models_as_text_encoders(rooms, text_models, family, _, is_yes):
    config = small_grounder("viewsrd-dgcnn_sr3d", rooms, text_models, family)
    if is_yes:
        assert len(take_a_step(config, "text_encoder")[0].pred_instances_3d) > 1
    else:
        with pytest.raises(UserError, match="cannot be the text encoder"):
            MODELS.build(config.model)


def small_stock_detector(kind, rooms):
    if kind == "GroupFree3DNet":
        changes = {"bbox_head.num_proposal": 16, "bbox_head.num_decoder_layers": 1}
        name = "groupfree3d-oblique_scannet"
    else:
        name = {"VoteNet": "votenet", "H3DNet": "h3dnet", "SSD3DNet": "3dssd"}[kind]
        name, changes = f"{name}-caption_scanrefer", {}
    model = load_config(name, rooms, **{f"model.{k}": v for k, v in changes.items()}).model
    model = model if changes else model.detector.detector
    sizes = {"num_points": [128, 96, 32, 16], "num_samples": [4, 4, 4, 4]}
    if kind == "SSD3DNet":
        model.backbone.update(
            num_points=(128, 32, (16, 16)), fps_sample_range_lists=(-1, -1, (32, -1))
        )
        model.bbox_head.vote_module_cfg.num_points = 16
    elif kind == "H3DNet":
        model.backbone.update(num_streams=2, suffixes=["net0", "net1"], backbones=sizes)
        for head in model.roi_head.primitive_list:
            head.vote_aggregation_cfg.num_point = 96
        head = model.roi_head.bbox_head
        head.num_proposal = model.rpn_head.vote_aggregation_cfg.num_point = 16
        head.suface_matching_cfg.num_point, head.line_matching_cfg.num_point = 16 * 6, 16 * 12
    else:
        model.backbone.update(sizes)
    if kind in ("VoteNet", "SSD3DNet"):
        model.bbox_head.vote_aggregation_cfg.num_point = 16
    return model


def captioner_on(detector, rooms):
    changes = {"train_dataloader.dataset.pipeline.3.num_points": 1024}
    changes |= {"train_dataloader.dataset.pipeline.4.furthest_points": 0}
    changes |= {f"model.{part}.channels": 16 for part in ("detector", "caption_head")}
    changes |= {"model.caption_head.language_model.channels": 16}
    config = load_config("votenet-caption_scanrefer", rooms, **changes)
    config.model.detector.detector = detector
    config.model.detector.seed_channels = 288 if detector["type"] == "GroupFree3DNet" else 256
    return config


def with_superpoints(detector):
    """In place of its PointNet++, and as wide."""
    width = 288 if detector.type == "GroupFree3DNet" else 256
    detector.backbone = {"type": "SuperpointBackbone", **BACKBONES["SuperpointBackbone"]}
    detector.backbone.channels = width
    return detector


@pytest.mark.parametrize(("kinds", "column", "is_yes"), answers("Detector"))
def test_stock_detectors_with_our_parts(rooms, kinds, column, is_yes):
    for kind in kinds.split("`, `"):
        is_known = kind in ("VoteNet", "GroupFree3DNet", "H3DNet", "SSD3DNet")
        detector = small_stock_detector(kind, rooms) if is_known else {"type": kind}
        if "SuperpointBackbone" in column and is_known:
            detector = with_superpoints(detector)
        config = captioner_on(detector, rooms)
        if not is_yes:
            with pytest.raises(UserError, match=f"{kind} cannot"):
                MODELS.build(config.model)
            continue
        samples = take_a_step(config, ("detector.", "caption_head."))
        for found in (sample.pred_instances_3d for sample in samples):
            assert len(found) and all(isinstance(text, str) for text in found.captions)


@pytest.mark.parametrize("kind", ["VoteNet", "GroupFree3DNet", "H3DNet", "SSD3DNet"])
@torch.no_grad()
def test_the_adapter_has_the_bare_detectors_boxes_and_losses(rooms, kind):
    detector = small_stock_detector(kind, rooms)
    detector.test_cfg.get("rcnn", detector.test_cfg).per_class_proposal = False
    bare = with_plausible_boxes(MODELS.build(deepcopy(detector))).eval()
    model, dataset = build(captioner_on(detector, rooms))
    with_plausible_boxes(model).detector.detector.load_state_dict(bare.state_dict())
    batch = model.data_preprocessor(batch_of(dataset, 0, 1))
    detections, _ = model.eval().detector.detect(batch["inputs"], batch["data_samples"])
    for points, sample, found in zip(
        batch["inputs"]["points"], batch["data_samples"], detections, strict=True
    ):
        own = bare.predict({"points": [points]}, [sample])[0].pred_instances_3d
        rows = torch.cdist(found.bboxes_3d.tensor, own.bboxes_3d.tensor).argmin(1)
        assert len(found) == len(own) == len(rows.unique()) > 0
        torch.testing.assert_close(found.scores_3d, own.scores_3d[rows], atol=1e-4, rtol=0)
        assert torch.equal(found.labels_3d, own.labels_3d[rows])
        if kind == "VoteNet":
            logits = bare.bbox_head(bare.extract_feat({"points": [points]}))["sem_scores"][0]
            assert torch.cdist(found.class_probs, logits.softmax(1), p=1).amin(1).max() < 1e-4
    inputs, samples = batch["inputs"], batch["data_samples"]
    torch.manual_seed(0)
    losses = model.train().detector.training_pass(inputs, samples).losses()
    torch.manual_seed(0)
    torch.testing.assert_close(losses, bare.train().loss(inputs, samples))


def test_h3dnet_gets_one_box_for_each_instance_among_the_points(rooms):
    model, dataset = build(captioner_on(small_stock_detector("H3DNet", rooms), rooms))
    sample = dataset[0]["data_samples"]
    masks, ids = sample.gt_pts_seg, sample.gt_instances_3d.instance_ids.tolist()
    masks.pts_instance_mask[masks.pts_instance_mask == ids[0]] = 0  # none of its points is drawn
    given = model.detector._for_loss(sample)
    is_object = given.gt_pts_seg.pts_semantic_mask != 18
    assert given.gt_pts_seg.pts_instance_mask[is_object].unique().tolist() == ids[1:]
    assert given.gt_instances_3d.instance_ids.tolist() == ids[1:]
    assert len(sample.gt_instances_3d) == len(ids)


def test_a_width_that_does_not_fit_is_named(rooms, text_models):
    config = small_grounder("viewsrd-dgcnn_sr3d", rooms, text_models)
    config.model.object_encoder.out_channels = 99
    with pytest.raises(UserError, match="out_channels=16"):
        take_a_step(config, "")
    config.model.object_encoder.backbone.in_channels = 9
    with pytest.raises(UserError, match="in_channels=6"):
        take_a_step(config, "")
