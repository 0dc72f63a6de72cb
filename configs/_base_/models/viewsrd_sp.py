# ViewSRD-SP: the paper's decoupling, views, view tokens, and text and scene modules, on objects
# that the frozen superpoint backbone encodes.
_base_ = ["./superpoint_backbone.py"]

layer = dict(num_heads=4, feedforward_channels=256, dropout=0.0, zero_init=True)
model = dict(
    type="ViewSRD",
    channels=128,
    num_classes=607,
    num_views=4,
    train_views=1,  # a step takes under half the time
    text_encoder=dict(
        type="HuggingFaceTextEncoder",
        name="google/bert_uncased_L-2_H-128_A-2",
        freeze_embeddings=True,
        skip_padding=True,
        summary="mean",
        # A CPU's fused attention is slow on short sentences.
        overrides=dict(attn_implementation="eager", attention_probs_dropout_prob=0.0),
    ),
    object_encoder=dict(
        type="SuperpointObjectEncoder",
        channels=128,
        num_classes=607,
        backbone=dict(_base_.backbone, init_cfg=_base_.pretrained),
    ),
    aggregation=dict(
        type="TextualAggregation", train_alphas=(0.8, 1.0), test_alpha=0.9, draws_main=False
    ),
    view_tokens=dict(type="ViewTokens"),
    text_module=dict(layer, type="ViewTextModule"),
    scene_module=dict(layer, type="ViewSceneModule", num_layers=1),
    fusion=dict(type="RelationFusion", num_layers=3, with_walls=True, pooling="mean"),
    head=dict(
        type="AnchorTargetHead",
        max_anchors=2,
        dropout=0.1,
        loss_reference=dict(type="RowCrossEntropyLoss"),
        loss_sentence=dict(type="RowCrossEntropyLoss", loss_weight=0.05),
    ),
    loss_object=dict(type="RowCrossEntropyLoss", loss_weight=0.5, label_smoothing=0.05),
)
