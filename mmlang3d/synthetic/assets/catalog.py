"""The kinds of object: what each is called, how large it is, and where its shapes come from."""

from __future__ import annotations

from mmlang3d.structures.classes import NYU40_IDS

from . import appliances, casework, fittings, household, office, seating, soft_things
from .kinds import BLACK, COLORS, ENAMEL, FABRIC, METAL, WHITE, WOOD, Kind
from .small_kinds import FITTED_KINDS, SMALL_KINDS

__all__ = ["COLORS", "KINDS", "LABELS", "WITH_HEADING"]

# fmt: off
KINDS = {
    "chair": Kind("chair", (0.44, 0.64), (0.48, 0.66), (0.74, 1.02), seating.chair, FABRIC + WOOD,
        models="0#armchair 0#modernArmchair 0#oakChair 0#plasticChair 0#sillaBlanca 0#chair "
        "0#chair2 0#antiqueChair 0#osakaChair 0#designChair 0#thonet 0#chairWithCushion "
        "BY#chair3 BY#cafe_set_mota_chair BY#cafe_set_tonon_chair BY#ella_chair_f "
        "BY#foldingChair BY#plaidChair BY#kitchenChair BY#chair4 BY#chairWithCushion "
        "BY#classSeat K#dining-chair S#chair3 S#chair4 S#chair S#tubular_chair "
        "S#plastic_chair S#white_kitchen_chair K#cafe-chair S#silla_teca BY#childChair "
        "S#rattanArmchair", variants=(office.shell_chair, office.framed_seat, seating.chair),
        joint=0.42),
    "office chair": Kind("office chair", (0.54, 0.7), (0.54, 0.7), (0.8, 1.15),
        seating.office_chair, FABRIC + BLACK * 4,
        models="K#office-chair S#office_chair S#kids_desk_chair S#modern_armchair", joint=0.4),
    "lounge chair": Kind("chair", (0.6, 0.85), (0.62, 0.88), (0.72, 0.95), office.block_seat,
        models="0#modernArmchair K#mid-century-chair S#ext_chair BY#leaf_chair",
        variants=(office.tub_chair, office.framed_seat, seating.sofa)),
    "armchair": Kind("armchair", (0.68, 1.02), (0.66, 0.96), (0.68, 0.95), seating.sofa, FABRIC,
        models="0#armchair2 0#winchesterArmchair 0#modernArmchair BY#armchair1 BY#fotel "
        "BY#armChair2 BY#leaf_chair K#mid-century-chair S#armchair3 S#armchair "
        "S#armchair1 S#armchair2 S#ext_chair S#rattanArmchair S#puff",
        variants=(office.tub_chair, office.framed_seat, seating.sofa)),
    "sofa": Kind("sofa", (1.3, 2.5), (0.74, 1.02), (0.68, 1.0), seating.sofa, FABRIC,
        models="0#couch 0#sofa2 0#winchesterSofa BY#couch3 BY#sofa2 BY#sofa3 K#futon-couch "
        "K#mid-century-bench-sofa K#mid-century-sofa S#beige_sofa_2seats S#beige_sofa "
        "S#clear_sofa S#simple_sofa S#burlap_sofa S#leather_sofa S#sofa_white_beige "
        "S#rattanSofa S#convertible-sofa-BZ-closed S#day_bed_frame",
        variants=(office.framed_seat, office.block_seat, seating.sofa, seating.sofa)),
    "corner sofa": Kind("sofa", (2.1, 3.3), (1.5, 2.5), (0.7, 0.95), seating.corner_sofa, FABRIC,
        "0#couch2 0#L_shaped_sofa 0#sofa BY#cornerSofa", "l shaped"),
    "stool": Kind("stool", (0.32, 0.48), (0.32, 0.44), (0.33, 0.7), seating.stool, WOOD,
        models="0#stool2 BY#green_stool S#kitchen_stool 0#foldingChair", joint=0.8),
    "bar stool": Kind("stool", (0.36, 0.5), (0.36, 0.52), (0.85, 1.1), None, WOOD,
        models="0#silla2 0#stool K#bar-stool S#bar_chair", variants=(seating.stool,)),
    "ottoman": Kind("ottoman", (0.45, 0.95), (0.45, 0.7), (0.36, 0.48), seating.ottoman,
        variants=(household.cylinder, seating.ottoman)),
    "bed": Kind("bed", (0.95, 2.0), (1.95, 2.2), (0.42, 0.92), seating.bed, FABRIC + WHITE * 10),
    "framed bed": Kind("bed", (1.0, 1.9), (2.0, 2.25), (0.85, 1.25), None, FABRIC + WHITE * 6,
        models="0#bed1 0#bed2 0#bedWithTexture 0#bed3 BY#juniorBed BY#lettoCloud S#bed1 "
        "S#iron_bed S#captains-bed S#children_bed S#hospital-bed"),
    "bunk bed": Kind("bed", (0.95, 1.15), (2.0, 2.2), (1.5, 1.8), None, WOOD,
        models="BY#bunkBed S#mezzanine-bed"),
    "pillow": Kind("pillow", (0.5, 0.82), (0.34, 0.56), (0.12, 0.36), seating.pillow,
        FABRIC + WHITE * 12, variants=(soft_things.plump_pillow, fittings.heap)),
    "cushion": Kind("pillow", (0.4, 0.62), (0.14, 0.3), (0.28, 0.45), seating.pillow,
        variants=(soft_things.plump_pillow,)),
    "table": Kind("table", (0.75, 2.1), (0.6, 1.1), (0.7, 0.79), casework.table, WOOD,
        models="0#table 0#technicalTable1 BY#table K#folding-table S#black_table S#table4 "
        "S#wooden_table_office S#white_kitchen_table S#table-with-leaning-feet "
        "S#table-on-trestles K#glass-dining-table S#metal_glass_table "
        "S#glass_table_office S#table3 BY#cafe_set_tonon_table",
        variants=(office.trestle_desk, office.panel_table, casework.table, casework.table),
        joint=0.82),
    "conference table": Kind("table", (2.0, 4.8), (0.95, 1.6), (0.71, 0.78), casework.table, WOOD,
        variants=(office.panel_table, office.trestle_desk, casework.table)),
    "round table": Kind("table", (0.7, 1.5), (0.7, 1.5), (0.7, 0.78), casework.round_table, WOOD,
        models="0#oakTable BY#cafe_set_mota_table S#round-table 0#tableWithTablecloth "
        "K#cafe-table", shape="round"),
    "coffee table": Kind("coffee table", (0.7, 1.4), (0.45, 1.05), (0.35, 0.52), casework.low_table,
        WOOD, models="BY#coffeeTable S#saloon_table S#living_room_table S#table_wood_and_iron "
        "S#coffee-table2 S#coffee_table S#rattanTable K#bench K#glass-dining-table "
        "S#metal_glass_table", variants=(office.panel_table, casework.low_table), joint=0.75),
    "round coffee table": Kind("coffee table", (0.45, 1.05), (0.45, 1.05), (0.38, 0.6),
        casework.round_table, WOOD, "S#round-table", "round"),
    "end table": Kind("end table", (0.4, 0.72), (0.38, 0.66), (0.38, 0.66), casework.low_table,
        WOOD, models="S#bar_table S#children_table BY#cafe_set_tonon_table S#table3 "
        "BY#coffeeTable S#saloon_table", variants=(office.panel_table, casework.low_table),
        joint=0.8),
    "desk": Kind("desk", (1.0, 2.2), (0.58, 0.85), (0.71, 0.79), casework.desk, WOOD,
        models="0#lbDesk BY#biurko3 BY#simpleDesk BY#officeTable S#kids_wooden_desk "
        "S#kids_desk_table S#wooden_office_alder_table S#wooden_office_pear_table_rect "
        "S#desk_table S#glass_table_office",
        variants=(office.trestle_desk, office.pedestal_desk), joint=0.85),
    "carrel": Kind("desk", (0.9, 1.8), (0.58, 0.85), (0.71, 0.79), office.carrel, WOOD),
    "corner desk": Kind("desk", (1.5, 2.2), (1.0, 1.4), (0.71, 0.78), None, WOOD,
        models="S#wooden_office_pear_table S#wooden_office_teak_table",
        variants=(office.corner_desk,)),
    "cabinet": Kind("cabinet", (0.5, 2.2), (0.38, 0.62), (0.65, 1.25), casework.cabinet, WOOD,
        models="0#glassDoorCabinet BY#kitchenLowerCabinet S#office_furniture1 0#lowerCabinet "
        "S#changing-table BY#kitchenIsland",
        variants=(office.half_open_cabinet, office.chest, casework.cabinet)),
    "tall cabinet": Kind("cabinet", (0.55, 2.0), (0.4, 0.65), (1.5, 2.35), casework.cabinet, WOOD,
        models="0#cupboard 0#bookcase 0#highCabinet 0#lockedLocker S#office_box",
        variants=(office.half_open_cabinet, casework.cabinet, casework.cabinet)),
    "file cabinet": Kind("file cabinet", (0.38, 0.8), (0.45, 0.62), (0.55, 1.35), casework.drawers,
        METAL, models="K#filing-cabinet 0#drawersCabinet BY#kitchenDrawersCabinet"),
    "kitchen cabinet": Kind("kitchen cabinet", (0.4, 2.6), (0.56, 0.62), (0.84, 0.88),
        casework.cabinet, WOOD),
    "wall cabinet": Kind("kitchen cabinet", (0.5, 2.6), (0.3, 0.4), (0.45, 0.95), casework.cabinet,
        WOOD),
    "overhead cabinet": Kind("cabinet", (0.5, 2.2), (0.2, 0.4), (0.4, 0.8), casework.cabinet, WOOD),
    "wardrobe": Kind("wardrobe", (0.85, 1.9), (0.5, 0.65), (1.7, 2.35), casework.cabinet, WOOD,
        "0#wardrobeWithSlidingDoors BY#wardrobe BY#wardrobe2 S#wardrobe1"),
    "vanity": Kind("bathroom vanity", (0.6, 1.7), (0.5, 0.6), (0.74, 0.86), casework.cabinet, WOOD),
    "tv stand": Kind("tv stand", (0.9, 1.8), (0.4, 0.55), (0.42, 0.75), casework.cabinet, WOOD,
        models="BY#tvStand", variants=(casework.open_shelves,)),
    "dresser": Kind("dresser", (0.75, 1.5), (0.44, 0.56), (0.72, 1.25), casework.drawers, WOOD,
        models="BY#chest BY#dresserWithDrawers S#changing-table 0#drawersCabinet",
        variants=(office.chest,)),
    "nightstand": Kind("nightstand", (0.42, 0.8), (0.38, 0.54), (0.48, 0.74), casework.nightstand,
        WOOD, models="0#bedsideTable2 BY#bedsideTable",
        variants=(office.chest, casework.nightstand)),
    "bookshelf": Kind("bookshelf", (0.6, 2.4), (0.28, 0.45), (0.85, 2.25), casework.bookshelf, WOOD,
        "K#full-bookcase"),
    "library shelves": Kind("bookshelf", (2.0, 4.0), (0.3, 0.45), (1.8, 2.3), casework.bookshelf,
        WOOD),
    "shelf": Kind("shelf", (0.55, 1.5), (0.28, 0.55), (0.7, 1.85), casework.open_shelves, WOOD,
        models="BY#bookcase 0#shelves K#utility-shelving S#kids_shelves 0#verticalShelves "
        "0#televisionCabinet", variants=(office.rack,)),
    "wall shelf": Kind("shelf", (0.6, 1.8), (0.2, 0.35), (0.3, 0.6), casework.open_shelves, WOOD,
        models="0#upperShelves", variants=(office.rack, office.planks)),
    "counter": Kind("counter", (1.0, 3.0), (0.62, 0.66), (0.04, 0.06), casework.plain_box,
        WOOD + METAL),
    "refrigerator": Kind("refrigerator", (0.6, 0.92), (0.64, 0.82), (1.45, 1.85),
        casework.refrigerator, ENAMEL, "0#largeFridge 0#refrigerator K#fridge"),
    "mini fridge": Kind("mini fridge", (0.45, 0.58), (0.46, 0.6), (0.68, 0.9),
        casework.refrigerator, ("white", "black")),
    "stove": Kind("stove", (0.64, 0.84), (0.62, 0.72), (0.88, 0.93), casework.stove, ENAMEL,
        models="BY#largeStove K#propane-stove"),
    "microwave": Kind("microwave", (0.42, 0.62), (0.26, 0.44), (0.22, 0.35), casework.appliance,
        ENAMEL, models="BY#microwave S#small-oven", variants=(appliances.microwave,)),
    "washing machine": Kind("washing machine", (0.6, 0.7), (0.58, 0.7), (0.84, 1.0), None, WHITE,
        "BY#washing_machine S#clothes_washing_machine S#dryer_machine",
        variants=(appliances.top_loader, household.front_loader)),
    "printer": Kind("printer", (0.4, 0.6), (0.35, 0.5), (0.2, 0.45), casework.copier, METAL,
        models="S#inkjet_and_scanner_printer", variants=(office.printer, office.printer)),
    "copier": Kind("copier", (0.7, 1.3), (0.58, 0.75), (1.0, 1.25), casework.copier, METAL),
    "toilet": Kind("toilet", (0.38, 0.5), (0.64, 0.76), (0.66, 0.85), fittings.toilet, WHITE,
        "0#toiletsUnit BY#toilets_unit_jay_hardy BY#modernToilet"),
    "sink": Kind("sink", (0.42, 0.7), (0.36, 0.5), (0.12, 0.22), fittings.basin, ("white", "white",
        "silver")),
    "wall sink": Kind("sink", (0.45, 0.7), (0.4, 0.52), (0.2, 0.38), fittings.basin, WHITE,
        models="S#bathroom3 S#bathroom4 S#small_lavatory"),
    "pedestal sink": Kind("sink", (0.48, 0.66), (0.42, 0.52), (0.88, 1.0), None, WHITE,
        "0#washbasin BY#washbasin_jay_hardy"),
    "bathtub": Kind("bathtub", (1.35, 1.65), (0.7, 0.8), (0.36, 0.55), fittings.basin, WHITE,
        models="BY#bath_jay_hardy S#islandBath"),
    "shower curtain": Kind("shower curtain", (0.25, 0.9), (0.12, 0.32), (1.55, 1.85),
        fittings.curtain, FABRIC + WHITE * 12, models="K#showerCurtain"),
    "towel": Kind("towel", (0.18, 0.5), (0.06, 0.16), (0.25, 0.9), fittings.soft_box,
        FABRIC + WHITE * 15, models="0#towel2 0#towel3 BY#towel S#com_bath3",
        variants=(soft_things.draped, soft_things.draped, soft_things.on_a_hook)),
    "mirror": Kind("mirror", (0.4, 1.3), (0.03, 0.14), (0.35, 1.25), fittings.mirror, WOOD),
    "door": Kind("door", (0.8, 1.1), (0.08, 0.25), (1.98, 2.2), fittings.framed_door, WOOD,
        models="S#door S#puerta K#exterior-door-01 K#exterior-door-02 K#exterior-door-03"),
    "double door": Kind("door", (1.3, 2.0), (0.1, 0.25), (1.98, 2.2), household.double_door, WOOD,
        models="S#double_door S#double_door_2 S#double_door_with_little_part"),
    "open door": Kind("door", (0.72, 0.95), (0.12, 0.14), (1.95, 2.1), fittings.door, WOOD),
    "doorway": Kind("doorframe", (0.75, 1.15), (0.12, 0.3), (1.98, 2.2), fittings.frame, WOOD),
    "window": Kind("window", (0.6, 2.4), (0.14, 0.45), (0.7, 1.9), fittings.window,
        WOOD + WHITE * 8),
    "curtain": Kind("curtain", (0.5, 3.2), (0.08, 0.28), (1.3, 2.3), fittings.curtain,
        models="S#curtain"),
    "small picture": Kind("picture", (0.18, 0.5), (0.015, 0.05), (0.2, 0.5), fittings.picture),
    "picture": Kind("picture", (0.25, 1.1), (0.015, 0.06), (0.28, 0.9), fittings.picture),
    "whiteboard": Kind("whiteboard", (1.1, 3.2), (0.03, 0.06), (0.85, 1.25), fittings.whiteboard,
        WHITE),
    "radiator": Kind("radiator", (0.6, 2.3), (0.1, 0.28), (0.25, 0.8), fittings.radiator,
        ("white", "beige", "gray"),
        models="0#radiator1 0#radiator3 0#radiator 0#radiator2 BY#modernRadiator",
        variants=(office.convector, office.convector)),
    "convector": Kind("radiator", (0.9, 3.0), (0.18, 0.36), (0.45, 0.8), office.convector, METAL),
    "tv": Kind("tv", (0.65, 1.2), (0.12, 0.28), (0.45, 0.75), fittings.screen, BLACK,
        models="0#led_tv S#tv"),
    "tube tv": Kind("tv", (0.5, 0.8), (0.4, 0.5), (0.42, 0.62), None, BLACK,
        models="K#apple-imac-1998", variants=(casework.appliance,)),
    "wall tv": Kind("tv", (0.7, 1.5), (0.08, 0.22), (0.5, 0.85), fittings.flat_screen, BLACK,
        models="S#wall-flat-tv"),
    "monitor": Kind("monitor", (0.4, 0.66), (0.14, 0.24), (0.32, 0.5), fittings.screen, BLACK,
        models="S#tv 0#led_tv"),
    "table lamp": Kind("lamp", (0.24, 0.42), (0.24, 0.42), (0.3, 0.72), fittings.lamp,
        ("white", "beige"),
        models="0#desklamp S#desk_lamp1 S#little_lamp1 S#table_lamp BY#lamp S#desk_lamp2 "
        "S#little_lamp2 S#little_lamp3 S#livingroom_lamp1 K#pedestal-vase-lamp",
        variants=(office.turned_lamp, office.turned_lamp, office.jointed_lamp), joint=0.5),
    "floor lamp": Kind("lamp", (0.3, 0.5), (0.3, 0.5), (1.35, 1.8), fittings.lamp,
        ("white", "beige", "black"), models="S#living_lamp", variants=(office.turned_lamp,)),
    "wall lamp": Kind("lamp", (0.2, 0.42), (0.2, 0.36), (0.22, 0.5), None, ("white", "beige"),
        variants=(office.wall_lamp,)),
    "hanging lamp": Kind("lamp", (0.2, 0.6), (0.2, 0.6), (0.2, 0.45), fittings.lampshade, WHITE,
        models="0#lamp2 K#hanging-restaurant-light", shape="round"),
    "trash can": Kind("trash can", (0.26, 0.5), (0.22, 0.38), (0.27, 0.7), fittings.bin_,
        (*METAL, "blue", "black"), models="K#bullet-trash-can 0#dustbin",
        variants=(office.lined_bin, office.lined_bin, office.lidded_bin)),
    "wastebasket": Kind("trash can", (0.24, 0.4), (0.2, 0.3), (0.26, 0.41), fittings.bin_,
        (*METAL, "black"), variants=(office.lined_bin, office.lined_bin, office.lined_bin)),
    "recycling bin": Kind("recycling bin", (0.34, 0.48), (0.24, 0.34), (0.3, 0.5), fittings.bin_,
        ("blue", "blue", "blue", "green"), models="K#recycling-bin",
        variants=(office.lined_bin, office.lined_bin)),
    "large bin": Kind("trash can", (0.4, 0.62), (0.32, 0.6), (0.65, 1.0), fittings.bin_,
        (*METAL, "blue"), models="K#park-trashcan K#residential-trashcan K#bullet-trash-can",
        variants=(office.lined_bin, office.lidded_bin)),
    "box": Kind("box", (0.28, 0.65), (0.22, 0.5), (0.15, 0.5), fittings.carton,
        ("tan", "tan", "brown", "white", "blue"),
        models="S#open-cardboard-box S#cardboard-box 0#box"),
    "small box": Kind("box", (0.22, 0.42), (0.12, 0.32), (0.1, 0.36), fittings.carton),
    "bag": Kind("bag", (0.3, 0.5), (0.2, 0.38), (0.25, 0.5), fittings.heap, FABRIC,
        models="0#handbag 0#briefcase", variants=(soft_things.shopping_bag,
        soft_things.shopping_bag, soft_things.duffel_bag)),
    "suitcase": Kind("suitcase", (0.34, 0.52), (0.2, 0.32), (0.52, 0.85), fittings.soft_box,
        FABRIC + BLACK * 3, models="BY#suitcase",
        variants=(soft_things.suitcase, soft_things.suitcase)),
    "lying suitcase": Kind("suitcase", (0.55, 0.82), (0.38, 0.55), (0.2, 0.32),
        soft_things.suitcase, FABRIC + BLACK * 3),
    "plant": Kind("plant", (0.35, 0.9), (0.35, 0.9), (0.6, 1.8), fittings.plant, ("green",),
        models="0#plant 0#decorativePlant BY#mediumIndoorPlant BY#yuccaPlant S#ficus S#maceta "
        "BY#spatifilum S#bonsai-tree",
        variants=(soft_things.leafy_plant, soft_things.bushy_plant), joint=0.3),
    "potted plant": Kind("plant", (0.18, 0.5), (0.18, 0.45), (0.2, 0.6), fittings.plant, ("green",),
        models="0#littlePlant 0#augalas 0#orchids 0#plantie BY#arbolito BY#decorativePlant "
        "BY#spider_plant BY#tulips BY#white_lily BY#luckyBamboo S#calla_lily_with_roses "
        "S#bonsai-tree S#maceta",
        variants=(soft_things.leafy_plant, soft_things.bushy_plant), joint=0.35),
    "object": Kind("others", (0.3, 0.9), (0.25, 0.7), (0.25, 1.2), fittings.jumble, FABRIC,
        models="0#teddyBear 0#barrel 0#crate 0#ammoBox 0#potty 0#umbrella BY#wheelchair "
        "S#clothes-horse S#stroller S#tricycle S#doll-house S#baby_high_chair S#cone "
        "0#caballito S#broom S#scooter S#electric_water_heater S#aquarium "
        "0#umbrellaFolded"),
    "tool": Kind("others", (0.22, 0.45), (0.15, 0.4), (0.9, 1.5), appliances.upright_tool),
    "large object": Kind("others", (0.8, 1.7), (0.45, 0.9), (0.9, 1.6), fittings.jumble, FABRIC,
        models="BY#treadmill BY#workbench BY#fitnessTower 0#table_football S#clothes-rack "
        "S#indoor-bike S#crib S#chest-freezer S#japanese_style_screen BY#abdominalBench "
        "S#flipper S#punching-ball"),
    "bench": Kind("bench", (1.0, 2.0), (0.35, 0.5), (0.4, 0.5), casework.table, WOOD,
        models="0#pianoBench 0#bench K#bench K#painted-bench K#concrete-bench",
        variants=(seating.ottoman, casework.low_table)),
    "clothes": Kind("clothes", (0.35, 0.9), (0.18, 0.35), (0.5, 1.1), fittings.heap,
        models="BY#suit", variants=(soft_things.on_a_hook, soft_things.draped)),
    "litter": Kind("others", (0.08, 0.38), (0.07, 0.28), (0.05, 0.32), fittings.jumble,
        models="0#kitchenaid 0#headphones BY#kitchenblender BY#radio BY#kitchenScale "
        "BY#utensilsPot BY#largePan BY#toyTrain S#vase1 S#vase2 S#old_jar S#mini_stereo "
        "S#reflex_camera S#casquette S#casque S#video-projector S#cooker "
        "S#kitchenKnifeStandSet"),
    "wall": Kind("", (0.25, 0.7), (0.15, 0.6), (2.4, 2.4), casework.plain_box, ("white", "white",
        "beige", "gray")),
    "partition": Kind("", (0.7, 3.2), (0.07, 0.2), (2.4, 2.4), casework.plain_box, WHITE),
    "scrap": Kind("", (0.35, 1.4), (0.02, 0.2), (0.35, 1.4), soft_things.scrap, WHITE),
    "beam": Kind("", (3, 6), (0.12, 0.6), (0.15, 0.45), casework.plain_box, WOOD),
    "duct": Kind("", (3, 6), (0.25, 0.55), (0.25, 0.5), household.roll, METAL,
        variants=(casework.plain_box, household.roll)),
    "pipe": Kind("", (3, 6), (0.05, 0.14), (0.05, 0.14), household.roll, METAL),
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
WITH_HEADING = (
    *("chair", "office chair", "armchair", "sofa", "bed", "desk", "toilet", "bookshelf", "shelf"),
    *("cabinet", "file cabinet", "kitchen cabinet", "bathroom vanity", "tv stand", "wardrobe"),
    *("dresser", "nightstand", "refrigerator", "mini fridge", "stove", "microwave", "dishwasher"),
    *("washing machine", "copier", "tv", "monitor", "laptop", "piano", "closet", "fireplace"),
    *("picture", "mirror", "whiteboard", "blackboard", "bulletin board", "window", "radiator"),
)
