"""The kinds of object: what each is called, how large it is, and where its shapes come from."""

from __future__ import annotations

from mmlang3d.structures.classes import NYU40_IDS

from . import casework, fittings, household, seating
from .kinds import BLACK, COLORS, ENAMEL, FABRIC, METAL, WHITE, WOOD, Kind
from .small_kinds import FITTED_KINDS, SMALL_KINDS

__all__ = ["COLORS", "KINDS", "LABELS", "WITH_FRONT"]

# fmt: off
KINDS = {
    "chair": Kind("chair", (0.44, 0.64), (0.48, 0.66), (0.74, 1.02), seating.chair, FABRIC + WOOD,
        "0#armchair 0#modernArmchair 0#oakChair 0#plasticChair 0#sillaBlanca 0#chair 0#chair2 "
        "0#antiqueChair 0#osakaChair 0#designChair 0#thonet 0#chairWithCushion BY#chair3 "
        "BY#cafe_set_mota_chair BY#cafe_set_tonon_chair BY#ella_chair_f BY#foldingChair "
        "BY#plaidChair BY#kitchenChair BY#chair4 BY#chairWithCushion BY#classSeat K#dining-chair "
        "S#chair3 S#chair4 S#chair S#tubular_chair S#plastic_chair S#white_kitchen_chair"),
    "office chair": Kind("office chair", (0.54, 0.7), (0.54, 0.7), (0.8, 1.15),
        seating.office_chair, FABRIC + BLACK * 4,
        "K#office-chair S#office_chair S#kids_desk_chair S#modern_armchair"),
    "armchair": Kind("armchair", (0.64, 1.02), (0.66, 0.96), (0.7, 1.0), seating.sofa, FABRIC,
        "0#armchair2 0#winchesterArmchair 0#modernArmchair BY#armchair1 BY#fotel BY#armChair2 "
        "BY#leaf_chair K#mid-century-chair S#armchair3 S#armchair S#armchair1 S#armchair2"),
    "sofa": Kind("sofa", (1.3, 2.5), (0.74, 1.02), (0.68, 1.0), seating.sofa, FABRIC,
        "0#couch 0#sofa2 0#winchesterSofa BY#couch3 BY#sofa2 BY#sofa3 K#futon-couch "
        "K#mid-century-bench-sofa K#mid-century-sofa S#beige_sofa_2seats S#beige_sofa S#clear_sofa "
        "S#simple_sofa S#burlap_sofa S#leather_sofa S#sofa_white_beige"),
    "corner sofa": Kind("sofa", (2.1, 3.3), (1.5, 2.5), (0.7, 0.95), seating.corner_sofa, FABRIC,
        "0#couch2 0#L_shaped_sofa 0#sofa BY#cornerSofa", "l shaped"),
    "stool": Kind("stool", (0.32, 0.44), (0.32, 0.44), (0.38, 0.72), seating.stool, WOOD,
        "0#stool2 BY#green_stool S#kitchen_stool"),
    "ottoman": Kind("ottoman", (0.45, 0.95), (0.45, 0.7), (0.36, 0.48), seating.ottoman),
    "bed": Kind("bed", (0.95, 2.0), (1.95, 2.2), (0.42, 0.92), seating.bed, FABRIC + WHITE * 10),
    "framed bed": Kind("bed", (1.0, 1.9), (2.0, 2.25), (0.85, 1.25), None, FABRIC + WHITE * 6,
        "0#bed1 0#bed2 0#bedWithTexture 0#bed3 BY#juniorBed BY#lettoCloud S#bed1 S#iron_bed "
        "S#captains-bed"),
    "bunk bed": Kind("bed", (0.95, 1.15), (2.0, 2.2), (1.5, 1.8), None, WOOD, "BY#bunkBed"),
    "pillow": Kind("pillow", (0.45, 0.75), (0.3, 0.5), (0.14, 0.3), seating.pillow,
        FABRIC + WHITE * 12),
    "cushion": Kind("pillow", (0.38, 0.55), (0.14, 0.22), (0.32, 0.45), seating.pillow),
    "table": Kind("table", (0.75, 2.1), (0.6, 1.1), (0.7, 0.79), casework.table, WOOD,
        "0#table 0#technicalTable1 BY#table K#folding-table S#black_table S#table4 "
        "S#wooden_table_office S#white_kitchen_table S#table-with-leaning-feet "
        "S#table-on-trestles"),
    "conference table": Kind("table", (2.0, 4.8), (0.95, 1.6), (0.71, 0.78), casework.table, WOOD),
    "round table": Kind("table", (0.7, 1.5), (0.7, 1.5), (0.7, 0.78), casework.round_table, WOOD,
        "0#oakTable BY#cafe_set_mota_table S#round-table 0#tableWithTablecloth", "round"),
    "coffee table": Kind("coffee table", (0.7, 1.4), (0.45, 0.85), (0.35, 0.52), casework.low_table,
        WOOD,
        "BY#coffeeTable S#saloon_table S#living_room_table S#table_wood_and_iron S#coffee-table2"),
    "round coffee table": Kind("coffee table", (0.45, 1.05), (0.45, 1.05), (0.38, 0.6),
        casework.round_table, WOOD, "S#round-table", "round"),
    "end table": Kind("end table", (0.4, 0.75), (0.4, 0.7), (0.42, 0.68), casework.low_table, WOOD,
        "S#bar_table S#children_table"),
    "desk": Kind("desk", (1.0, 2.2), (0.58, 0.85), (0.71, 0.79), casework.desk, WOOD,
        "0#lbDesk BY#biurko3 BY#simpleDesk BY#officeTable S#kids_wooden_desk S#kids_desk_table "
        "S#wooden_office_alder_table S#wooden_office_pear_table_rect"),
    "corner desk": Kind("desk", (1.5, 2.2), (1.0, 1.4), (0.71, 0.78), None, WOOD,
        "S#wooden_office_pear_table S#wooden_office_teak_table"),
    "cabinet": Kind("cabinet", (0.5, 2.2), (0.38, 0.62), (0.65, 1.25), casework.cabinet, WOOD,
        "0#glassDoorCabinet BY#kitchenLowerCabinet S#office_furniture1"),
    "tall cabinet": Kind("cabinet", (0.55, 2.0), (0.4, 0.65), (1.5, 2.35), casework.cabinet, WOOD,
        "0#cupboard 0#bookcase 0#highCabinet 0#lockedLocker"),
    "file cabinet": Kind("file cabinet", (0.38, 0.5), (0.48, 0.68), (0.52, 1.35), casework.drawers,
        METAL, "K#filing-cabinet"),
    "kitchen cabinet": Kind("kitchen cabinet", (0.4, 2.6), (0.56, 0.62), (0.84, 0.88),
        casework.cabinet, WOOD),
    "wall cabinet": Kind("kitchen cabinet", (0.5, 2.6), (0.3, 0.4), (0.45, 0.95), casework.cabinet,
        WOOD),
    "overhead cabinet": Kind("cabinet", (0.5, 2.2), (0.2, 0.4), (0.4, 0.8), casework.cabinet, WOOD),
    "wardrobe": Kind("wardrobe", (0.85, 1.9), (0.5, 0.65), (1.7, 2.35), casework.cabinet, WOOD,
        "0#wardrobeWithSlidingDoors BY#wardrobe BY#wardrobe2 S#wardrobe1"),
    "vanity": Kind("bathroom vanity", (0.6, 1.7), (0.5, 0.6), (0.74, 0.86), casework.cabinet, WOOD),
    "tv stand": Kind("tv stand", (0.9, 1.8), (0.4, 0.55), (0.42, 0.75), casework.cabinet, WOOD,
        "BY#tvStand"),
    "dresser": Kind("dresser", (0.75, 1.5), (0.44, 0.56), (0.72, 1.25), casework.drawers, WOOD,
        "BY#chest BY#dresserWithDrawers"),
    "nightstand": Kind("nightstand", (0.42, 0.8), (0.38, 0.54), (0.48, 0.74), casework.nightstand,
        WOOD, "0#bedsideTable2 BY#bedsideTable"),
    "bookshelf": Kind("bookshelf", (0.6, 2.4), (0.28, 0.45), (0.85, 2.25), casework.bookshelf, WOOD,
        "K#full-bookcase"),
    "library shelves": Kind("bookshelf", (2.0, 4.0), (0.3, 0.45), (1.8, 2.3), casework.bookshelf,
        WOOD),
    "shelf": Kind("shelf", (0.55, 1.5), (0.28, 0.55), (0.7, 1.85), casework.open_shelves, WOOD,
        "BY#bookcase 0#shelves K#utility-shelving S#kids_shelves"),
    "wall shelf": Kind("shelf", (0.6, 1.8), (0.2, 0.35), (0.3, 0.6), casework.open_shelves, WOOD),
    "counter": Kind("counter", (1.0, 3.0), (0.62, 0.66), (0.04, 0.06), casework.plain_box,
        WOOD + METAL),
    "refrigerator": Kind("refrigerator", (0.6, 0.92), (0.64, 0.82), (1.45, 1.85),
        casework.refrigerator, ENAMEL, "0#largeFridge 0#refrigerator K#fridge"),
    "mini fridge": Kind("mini fridge", (0.45, 0.55), (0.46, 0.58), (0.5, 0.9),
        casework.refrigerator, ("white", "black")),
    "stove": Kind("stove", (0.6, 0.8), (0.62, 0.68), (0.88, 0.93), casework.stove, ENAMEL),
    "microwave": Kind("microwave", (0.45, 0.62), (0.32, 0.42), (0.26, 0.36), casework.appliance,
        ENAMEL, "BY#microwave"),
    "washing machine": Kind("washing machine", (0.6, 0.7), (0.58, 0.7), (0.84, 1.0), None, WHITE,
        "BY#washing_machine S#clothes_washing_machine S#dryer_machine"),
    "printer": Kind("printer", (0.4, 0.6), (0.35, 0.5), (0.2, 0.45), casework.copier, METAL,
        "S#inkjet_and_scanner_printer"),
    "copier": Kind("copier", (0.7, 1.3), (0.58, 0.75), (1.0, 1.25), casework.copier, METAL),
    "toilet": Kind("toilet", (0.38, 0.5), (0.64, 0.76), (0.66, 0.85), fittings.toilet, WHITE,
        "0#toiletsUnit BY#toilets_unit_jay_hardy BY#modernToilet"),
    "sink": Kind("sink", (0.42, 0.7), (0.38, 0.5), (0.14, 0.22), fittings.basin, ("white", "white",
        "silver")),
    "pedestal sink": Kind("sink", (0.48, 0.66), (0.42, 0.52), (0.88, 1.0), None, WHITE,
        "0#washbasin BY#washbasin_jay_hardy"),
    "bathtub": Kind("bathtub", (1.35, 1.75), (0.7, 0.82), (0.36, 0.56), fittings.basin, WHITE,
        "BY#bath_jay_hardy"),
    "shower curtain": Kind("shower curtain", (0.25, 1.2), (0.1, 0.3), (1.5, 1.8), fittings.curtain,
        FABRIC + WHITE * 12),
    "towel": Kind("towel", (0.25, 0.6), (0.06, 0.14), (0.35, 0.8), fittings.soft_box,
        FABRIC + WHITE * 15),
    "mirror": Kind("mirror", (0.45, 1.4), (0.03, 0.08), (0.6, 1.0), fittings.mirror, WOOD),
    "door": Kind("door", (0.8, 1.1), (0.08, 0.25), (1.98, 2.2), fittings.framed_door, WOOD),
    "double door": Kind("door", (1.3, 2.0), (0.1, 0.25), (1.98, 2.2), household.double_door, WOOD),
    "open door": Kind("door", (0.72, 0.95), (0.12, 0.14), (1.95, 2.1), fittings.door, WOOD),
    "doorway": Kind("doorframe", (0.8, 1.2), (0.14, 0.28), (1.98, 2.2), fittings.frame, WOOD),
    "window": Kind("window", (0.6, 2.8), (0.14, 0.45), (0.7, 1.7), fittings.window,
        WOOD + WHITE * 8),
    "curtain": Kind("curtain", (0.5, 3.2), (0.08, 0.28), (1.3, 2.3), fittings.curtain),
    "picture": Kind("picture", (0.25, 1.1), (0.015, 0.06), (0.28, 0.9), fittings.picture),
    "whiteboard": Kind("whiteboard", (1.1, 3.2), (0.03, 0.06), (0.85, 1.25), fittings.whiteboard,
        WHITE),
    "radiator": Kind("radiator", (0.6, 2.0), (0.1, 0.25), (0.3, 0.8), fittings.radiator, ("white",
        "beige", "gray"), "0#radiator1 0#radiator3"),
    "tv": Kind("tv", (0.7, 1.35), (0.16, 0.26), (0.5, 0.85), fittings.screen, BLACK),
    "wall tv": Kind("tv", (0.7, 1.5), (0.08, 0.22), (0.5, 0.85), fittings.flat_screen, BLACK),
    "monitor": Kind("monitor", (0.42, 0.66), (0.16, 0.22), (0.38, 0.52), fittings.screen, BLACK),
    "table lamp": Kind("lamp", (0.24, 0.42), (0.24, 0.42), (0.3, 0.72), fittings.lamp, ("white",
        "beige"), "0#desklamp S#desk_lamp1 S#little_lamp1 S#table_lamp"),
    "floor lamp": Kind("lamp", (0.3, 0.5), (0.3, 0.5), (1.35, 1.8), fittings.lamp, ("white",
        "beige", "black")),
    "hanging lamp": Kind("lamp", (0.2, 0.6), (0.2, 0.6), (0.2, 0.45), fittings.lampshade, WHITE,
        shape="round"),
    "trash can": Kind("trash can", (0.26, 0.5), (0.22, 0.38), (0.27, 0.7), fittings.bin_, (*METAL,
        "blue", "black"), "K#bullet-trash-can 0#dustbin"),
    "recycling bin": Kind("recycling bin", (0.35, 0.55), (0.25, 0.38), (0.33, 0.7), fittings.bin_,
        ("blue", "blue", "blue", "green")),
    "large bin": Kind("trash can", (0.4, 0.62), (0.32, 0.6), (0.65, 1.0), fittings.bin_, (*METAL,
        "blue")),
    "box": Kind("box", (0.28, 0.65), (0.22, 0.5), (0.15, 0.5), fittings.carton, ("tan", "tan",
        "brown", "white", "blue"), "S#open-cardboard-box"),
    "bag": Kind("bag", (0.3, 0.5), (0.2, 0.38), (0.25, 0.5), fittings.heap, FABRIC,
        "0#handbag"),
    "suitcase": Kind("suitcase", (0.38, 0.7), (0.22, 0.4), (0.3, 0.72), fittings.soft_box,
        FABRIC + BLACK * 3, "BY#suitcase"),
    "plant": Kind("plant", (0.35, 0.9), (0.35, 0.9), (0.6, 1.8), fittings.plant, ("green",),
        "0#plant 0#decorativePlant BY#mediumIndoorPlant BY#yuccaPlant S#ficus"),
    "potted plant": Kind("plant", (0.2, 0.5), (0.2, 0.5), (0.22, 0.6), fittings.plant, ("green",)),
    "object": Kind("others", (0.3, 0.9), (0.25, 0.7), (0.25, 1.2), fittings.jumble, FABRIC,
        "0#teddyBear 0#barrel 0#crate 0#ammoBox 0#potty 0#umbrella BY#wheelchair S#clothes-horse "
        "S#stroller S#tricycle S#doll-house S#baby_high_chair S#cone"),
    "large object": Kind("others", (0.8, 1.7), (0.45, 0.9), (0.9, 1.6), fittings.jumble, FABRIC,
        "BY#treadmill BY#workbench BY#fitnessTower 0#table_football S#clothes-rack S#indoor-bike "
        "S#crib S#chest-freezer S#japanese_style_screen"),
    "bench": Kind("bench", (1.0, 2.0), (0.35, 0.5), (0.4, 0.5), casework.table, WOOD,
        "0#pianoBench"),
    "clothes": Kind("clothes", (0.35, 0.9), (0.18, 0.35), (0.5, 1.1), fittings.heap),
    "litter": Kind("others", (0.08, 0.42), (0.08, 0.32), (0.05, 0.36), fittings.jumble),
    "wall": Kind("", (0.25, 0.7), (0.15, 0.6), (2.4, 2.4), casework.plain_box, ("white", "white",
        "beige", "gray")),
    "skirting": Kind("", (1, 1), (0.01, 0.025), (0.07, 0.16), casework.plain_box, WOOD),
    **SMALL_KINDS,
    **FITTED_KINDS,
}

# The NYU40 ids of the labels that are neither one of ScanRefer's classes nor an "other prop", 40.
_NYU40_IDS = {
    3: "file cabinet, kitchen cabinet, bathroom vanity", 5: "office chair, armchair",
    7: "coffee table, end table", 8: "doorframe, closet door, bathroom stall door", 13: "blinds",
    15: "shelf", 17: "dresser", 18: "pillow", 19: "mirror", 20: "mat", 21: "clothes",
    23: "book, books", 24: "mini fridge", 25: "tv", 26: "paper", 27: "towel", 29: "box",
    30: "whiteboard", 31: "person", 32: "nightstand", 35: "lamp", 37: "bag",
    38: "stove, light, board, bathroom stall, bar, light switch, range hood, bulletin board, "
        "blackboard, ceiling light, shower, ledge, stairs, dishwasher, windowsill, rail, column, "
        "fireplace",
    39: "trash can, recycling bin, radiator, ottoman, washing machine, tv stand, bench, wardrobe, "
        "closet, water cooler, piano, ladder",
}
# fmt: on
LABELS = (
    {kind.label: 40 for kind in KINDS.values() if kind.label}
    | {label: number for number, labels in _NYU40_IDS.items() for label in labels.split(", ")}
    | NYU40_IDS
)

# The labels of what has a front, and so a heading.
WITH_FRONT = (
    *("chair", "office chair", "armchair", "sofa", "bed", "desk", "toilet", "bookshelf", "shelf"),
    *("cabinet", "file cabinet", "kitchen cabinet", "bathroom vanity", "tv stand", "wardrobe"),
    *("dresser", "nightstand", "refrigerator", "mini fridge", "stove", "microwave", "dishwasher"),
    *("washing machine", "copier", "tv", "monitor", "laptop", "piano", "closet", "fireplace"),
    *("picture", "mirror", "whiteboard", "blackboard", "bulletin board", "window", "radiator"),
)
