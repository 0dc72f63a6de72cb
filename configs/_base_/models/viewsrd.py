layer = dict(num_heads=8, feedforward_channels=2048, dropout=0.1)
stage = dict(type="SetAbstraction", num_neighbors=32, normalize_xyz=False)

gpu_step = dict(tf32=True)
model = dict(
    type="ViewSRD",
    channels=768,
    num_classes=607,
    num_views=4,
    text_encoder=dict(
        type="HuggingFaceTextEncoder", name="google-bert/bert-base-uncased", num_layers=3
    ),
    object_encoder=dict(
        type="PointNetObjectEncoder",
        stages=[
            dict(stage, in_channels=3, num_centers=32, radius=0.2, widths=(64, 64, 128)),
            dict(stage, in_channels=128, num_centers=16, radius=0.4, widths=(128, 128, 256)),
        ],
        global_widths=(256, 768, 768),
    ),
    aggregation=dict(type="TextualAggregation"),
    view_tokens=dict(type="ViewTokens"),
    text_module=dict(type="ViewTextModule", **layer),
    scene_module=dict(type="ViewSceneModule", num_layers=2, **layer),
    fusion=dict(type="ViewFusion", num_layers=4, **layer),
    head=dict(
        type="AnchorTargetHead",
        max_anchors=7,
        dropout=0.15,
        loss_reference=dict(type="RowCrossEntropyLoss", loss_weight=1.0),
        loss_sentence=dict(type="RowCrossEntropyLoss", loss_weight=0.5),
    ),
    loss_object=dict(type="RowCrossEntropyLoss", loss_weight=0.5),
)
