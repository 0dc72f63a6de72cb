# The starter's detector, on generated rooms.
_base_ = [
    "../_base_/models/superpoint_detector.py",
    "../_base_/datasets/scannet_detection.py",
    "../_base_/schedules/superpoint_muon.py",
    "../_base_/cac_runtime.py",
]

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

class_losses = dict(class_weight=1.2, vote_class_weight=1.5, class_min_iou=0.25)
model = dict(detector=dict(box_head=dict(class_losses, num_classes=len(classes))))

load = dict(type="LoadStoredScan", features=["color"], color_scale=1, classes=classes)
build = [
    dict(type="RoughenScan", fill=0.15, blur=0.15, bend=0.6, floorless=0.15, mottle=0.85),
    dict(type="RandomScanPose"),
    dict(type="PackSuperpoints"),
]
train_pipeline = [
    load,
    dict(type="ReuseSteps", transforms=build, times=2),
    dict(type="AugmentSuperpoints", floor=0.035),
]
test_pipeline = [load, dict(type="PackSuperpoints")]
tta_pipeline = [dict(type="RotatedViews", transforms=test_pipeline)]
train_dataloader = dict(
    batch_size=4,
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

train_cfg = dict(max_epochs=10)

tta_model = dict(min_score=0.25)
inference = dict(
    views=4,
    min_score=0.25,
    surface_density=900,
    describe=True,
    like_objects=1.5,
    label_temperature=0.92,
    kinds={
        "chair": ("office chair", "armchair"),
        "table": ("coffee table", "end table"),
        "cabinet": ("file cabinet", "kitchen cabinet", "bathroom vanity", "wardrobe"),
        "door": ("closet door", "bathroom stall door"),
        "refrigerator": ("mini fridge",),
        "trash can": ("recycling bin",),
    },
)
