# The starter's detector, on generated rooms.
_base_ = ["../cac/cac_detection_scannet.py"]

classes = (
    *("armchair", "backpack", "bag", "ball", "bar", "basket", "bathroom stall"),
    *("bathroom stall door", "bathroom vanity", "bathtub", "bed", "bench", "bicycle", "blackboard"),
    *("blanket", "blinds", "board", "book", "books", "bookshelf", "bottle", "bowl", "box"),
    *("bucket", "bulletin board", "cabinet", "cart", "ceiling light", "chair", "clock", "closet"),
    *("closet door", "clothes", "coffee maker", "coffee table", "column", "computer tower"),
    *("copier", "counter", "cup", "curtain", "decoration", "desk", "dish rack", "dishwasher"),
    *("door", "doorframe", "dresser", "dumbbell", "end table", "fan", "file cabinet"),
    *("fire extinguisher", "fireplace", "guitar", "jacket", "kettle", "keyboard"),
    *("kitchen cabinet", "ladder", "lamp", "laptop", "laundry basket", "laundry hamper", "ledge"),
    *("light", "light switch", "mat", "microwave", "mini fridge", "mirror", "monitor", "mouse"),
    *("nightstand", "office chair", "ottoman", "paper", "paper towel dispenser"),
    *("paper towel roll", "person", "piano", "picture", "pillow", "plant", "plunger", "printer"),
    *("purse", "radiator", "rail", "range hood", "recycling bin", "refrigerator", "scale", "shelf"),
    *("shoes", "shower", "shower curtain", "shower curtain rod", "sign", "sink", "soap dish"),
    *("soap dispenser", "sofa", "speaker", "stairs", "stool", "storage bin", "stove", "suitcase"),
    *("table", "telephone", "tissue box", "toaster", "toilet", "toilet paper", "towel"),
    *("trash can", "tray", "tv", "tv stand", "urinal", "wardrobe", "washing machine"),
    *("water cooler", "whiteboard", "window", "windowsill", "others"),
)

channels = 128
model = dict(
    _delete_=True,
    type="PatchCAC",
    detector=dict(
        type="PatchDetector",
        encoder=dict(
            type="PatchEncoder",
            channels=channels,
            layers=("near", "near", "far", "near", "far", 1.5, "far", "near"),
            attention=dict(type="ObliqueAttention", tau=0.25),
        ),
        box_head=dict(type="PatchMaskHead", channels=channels, num_classes=len(classes)),
    ),
)

load = dict(type="LoadStoredScan", features=["color"], color_scale=1, classes=classes)
# Cutting a scan into patches takes longer than learning from them.
cut = [dict(type="RoughenScan"), dict(type="RandomScanPose"), dict(type="PackScanPatches")]
train_pipeline = [load, dict(type="ReuseSteps", transforms=cut, times=5)]
test_pipeline = [load, dict(type="PackScanPatches")]
train_dataloader = dict(
    batch_size=3,
    num_workers=0,
    dataset=dict(metainfo=dict(classes=classes), pipeline=train_pipeline),
)
test_dataloader = dict(
    batch_size=1,
    num_workers=0,
    dataset=dict(metainfo=dict(classes=classes), pipeline=test_pipeline),
)
val_dataloader = val_evaluator = val_cfg = None
default_hooks = dict(logger=dict(interval=100), checkpoint=dict(save_best=None, max_keep_ckpts=3))

optim_wrapper = dict(
    _delete_=True,
    type="OptimWrapper",
    optimizer=dict(type="MuonAdamW", lr=3.5e-3, weight_decay=0.03),
    clip_grad=dict(max_norm=5.0),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=60, by_epoch=False),
    dict(type="PolyLR", eta_min=5e-5, convert_to_iter_based=True),
]
train_cfg = dict(max_epochs=5)
auto_scale_lr = dict(base_batch_size=3)

inference = dict(
    views=4,
    min_score=0.25,
    surface_density=900,
    describe=True,
    kinds={
        "chair": ("office chair", "armchair"),
        "table": ("coffee table", "end table"),
        "cabinet": ("file cabinet", "kitchen cabinet", "bathroom vanity", "wardrobe"),
        "door": ("closet door", "bathroom stall door"),
        "refrigerator": ("mini fridge",),
        "trash can": ("recycling bin",),
    },
)
