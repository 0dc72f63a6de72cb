"""What people call the things in a room, and which of those names stand for each other.

The list is not closed: ``naming`` compares any other name by its words and their meaning.
"""

from __future__ import annotations

# Each entry is a kind's names. Those under a key are kinds of that key.
# fmt: off
_KINDS = {
    "": """furniture, furnishing; appliance; electronics, device, gadget; container, receptacle;
        decoration, ornament, decor; door, entry door; window, windowpane, skylight;
        doorframe, doorway, entrance, entryway, entry, exit, archway; windowsill, sill, ledge;
        curtain, drape, drapery; blinds, window shade, shutter; mirror, looking glass;
        board;
        towel, washcloth, rag, cloth; rug, carpet, mat; mattress; headboard;
        lamp, light, lantern, light fixture; sink, basin, washbasin, washbowl;
        toilet, commode, loo, lavatory, wc, potty, toilet bowl; urinal; bathtub, tub, bath;
        shower, shower stall, shower cubicle; shower head; bathroom stall, stall, toilet stall;
        faucet, tap; counter, countertop, worktop, work surface; radiator, heater, heating unit;
        toilet paper, toilet roll, toilet tissue, loo roll, toilet paper roll, tp;
        paper towel, paper towel roll, kitchen roll; tissue box, tissue, kleenex; dispenser;
        toilet paper holder, toilet roll holder; soap; soap dish; plunger; toilet brush; brush;
        rail, railing, handrail, banister, bar, grab bar, handicap bar, rod, towel bar,
        towel holder;
        stairs, staircase, stairway, step; column, pillar; pipe; vent; fireplace, hearth;
        light switch, switch; power outlet, outlet, socket; power strip; thermostat; cable, cord;
        fire extinguisher, extinguisher; fire alarm, smoke detector, smoke alarm; sign; calendar;
        clock; plant, houseplant, potted plant, pot plant, flower, flowerpot, planter; vase;
        book, novel, textbook; paper, document; magazine; binder, folder; candle; globe;
        clothes, clothing, garment, laundry; shoe, sneaker, boot, slipper, footwear, sandal;
        hat, cap; umbrella; toy; ball; dumbbell, weights; instrument, musical instrument;
        vehicle; animal, pet; tool; bedding; ladder, stepladder; cart, trolley;
        broom; mop; dustpan; ironing board; cutting board, chopping board; scale; tray;
        cup, mug; bowl; plate, dish; pot, pan, saucepan; dish rack, drying rack, dish drainer;
        person, man, woman, human; stand; music stand; tripod; easel; rack; machine; handle, knob;
        coat rack, coat stand, clothes rack; divider, partition; mailbox; paper cutter; key;
        exercise machine, treadmill, elliptical, exercise bike; projector screen; range hood, hood,
        extractor fan, cooker hood; wall; floor, ground; ceiling; tree;
        detergent, laundry detergent;
        stroller, pram, pushchair; flashlight, torch; aquarium, fish tank; toiletry, toiletries;
        wheelchair; barrel; safe; pen; pencil; glasses, spectacles""",
    "instrument": "guitar; piano, keyboard piano; drum; violin",
    "vehicle": "bicycle, bike; motorcycle, motorbike; car, automobile; truck, lorry; forklift",
    "animal": "cat; dog, puppy; bird; horse",
    "tool": "wrench, spanner; hammer; drill; screwdriver",
    "bedding": "blanket, duvet, comforter, quilt, bedspread, sheet; pillow, cushion, bolster",
    "furniture": """seat, seating; table, tabletop; bed, cot, bedstead;
        cabinet, cupboard, cabinetry;
        shelf, shelving, shelving unit, shelf unit, cubby, organizer""",
    "seat": """chair; couch, sofa, settee, loveseat, sectional, futon, sofa bed, divan,
        chesterfield;
        stool, barstool; bench, pew; ottoman, footstool, footrest, pouf, pouffe, hassock;
        beanbag, beanbag chair""",
    "chair": """office chair, desk chair, computer chair, swivel chair, rolling chair, task chair;
        armchair, sofa chair, lounge chair, easy chair, recliner, club chair, couch chair;
        dining chair, kitchen chair; folding chair, folded chair; rocking chair, rocker""",
    "table": """desk, workstation, workbench, work table, computer table, writing table;
        coffee table; end table, side table, accent table; dining table, dinner table,
        kitchen table; conference table, meeting table; pool table, billiard table;
        foosball table; nightstand, bedside table, night table, bedside cabinet, bed table""",
    "bed": "bunk bed, bunk, loft bed; crib",
    "cabinet": """kitchen cabinet, kitchen cupboard, kitchen unit; file cabinet, filing cabinet;
        bathroom vanity, vanity, bathroom cabinet, sink cabinet; medicine cabinet; locker;
        wardrobe, closet, armoire, wardrobe closet, wardrobe cabinet, pantry;
        dresser, chest of drawers, bureau, drawer, drawer unit; sideboard, credenza, buffet, hutch;
        tv stand, television stand, entertainment center, media console, tv cabinet, tv unit""",
    "shelf": "bookshelf, book shelve, bookcase, book rack; shoe rack",
    "counter": "kitchen counter, kitchen island, island, breakfast bar; bathroom counter",
    "door": "closet door; bathroom stall door, stall door; shower door",
    "curtain": "shower curtain",
    "board": """whiteboard, dry erase board, marker board; blackboard, chalkboard;
        bulletin board, corkboard, noticeboard, pinboard""",
    "lamp": """floor lamp, standing lamp; table lamp, desk lamp, bedside lamp;
        ceiling light, ceiling lamp, chandelier; wall lamp, sconce""",
    "decoration": """picture, painting, photo, photograph, poster, artwork, art, portrait, print,
        picture frame, canvas, drawing, wall art, frame; statue, sculpture, figurine""",
    "dispenser": """paper towel dispenser, towel dispenser, paper towel holder, paper dispenser;
        soap dispenser, sanitizer dispenser; toilet paper dispenser; toilet seat cover dispenser""",
    "appliance": """refrigerator, fridge, freezer, icebox; stove, cooker, range, stovetop, cooktop,
        hob; oven; microwave, microwave oven; dishwasher, dish washing machine; toaster;
        toaster oven; blender;
        washing machine, washer, laundry machine; clothes dryer, dryer, tumble dryer;
        coffee maker, coffee machine, espresso machine, coffee pot; kettle, teapot, coffee kettle;
        water cooler, water dispenser; water fountain, drinking fountain; vending machine; fan;
        vacuum cleaner, vacuum, hoover; hair dryer, blow dryer; air conditioner, ac; hand dryer""",
    "refrigerator": "mini fridge, mini refrigerator, minibar",
    "electronics": """screen, display; computer, pc; keyboard; mouse; printer; projector; shredder;
        copier, photocopier, copy machine, copying machine, xerox machine;
        telephone, phone, cellphone;
        speaker, loudspeaker;
        remote, remote control; headphones, headset; camera; router, modem; tablet, ipad;
        radio, stereo""",
    "screen": """monitor, computer screen, computer monitor;
        tv, television, telly, tv set, tv screen""",
    "computer": "computer tower, tower, desktop, cpu, computer case, pc tower; laptop, notebook",
    "container": """bin; box, carton, crate; basket; bucket, pail; bag, sack; bottle, flask; jar;
        case; guitar case; pitcher, jug; can; chest, trunk""",
    "bin": """trash can, trash bin, garbage can, garbage bin, wastebasket, waste bin, dustbin,
        rubbish bin, litter bin, wastepaper basket, trash, garbage, rubbish, trash basket,
        waste can, trash receptacle, trash container, garbage pail;
        storage bin, storage container, storage box, tote""",
    "trash can": "recycling bin, recycle bin, recycling can, recycling, recycling container",
    "basket": "laundry basket, laundry hamper, hamper, clothes basket, laundry bin",
    "bag": """backpack, rucksack, knapsack, book bag, school bag; purse, handbag;
        suitcase, luggage, baggage; duffel bag""",
    "clothes": "jacket, coat; shirt, sweater; pants, trousers, jeans",
    "toy": "stuffed animal, teddy bear, teddy, plush toy, soft toy",
}

# A speaker may use any of one group for another.
_INTERCHANGEABLE = """door, doorframe; curtain, blinds; printer, copier; stove, oven; shelf, rack;
    washing machine, clothes dryer; monitor, computer; trash can, can;
    toilet paper, toilet paper holder, toilet paper dispenser; paper towel, paper towel dispenser;
    soap, soap dispenser; nightstand, end table; stool, ottoman; oven, toaster oven;
    machine, copier; machine, washing machine; stand, nightstand; stand, end table; bed, mattress"""

# A detector, or a careless speaker, takes one of a group for another.
_ALIKE = """chair, stool, ottoman, couch, bench; table, counter, ottoman, bench, stand;
    cabinet, shelf, nightstand, end table, desk, counter, refrigerator, dishwasher, copier, rack;
    door, window, doorframe, curtain, blinds, mirror, wardrobe, bathroom stall; couch, bed;
    picture, board, tv, mirror, window, sign, clock, calendar;
    bin, basket, bucket, box, bag;
    bathtub, shower; sink, bathroom vanity, counter;
    microwave, printer, toaster oven, coffee maker, box, toaster;
    stove, dishwasher, washing machine, clothes dryer, oven, kitchen cabinet;
    towel, clothes, blanket, curtain; pillow, blanket, bag; laptop, monitor, keyboard;
    dispenser, toilet paper, paper towel; computer tower, speaker, trash can;
    radiator, windowsill"""

SURFACES = ("wall", "floor", "ceiling")

# Too wide for two of their kinds to be mistaken for each other.
BROAD = frozenset(("furniture", "appliance", "electronics", "container", "decoration", "seat"))
BROAD |= {"instrument", "vehicle", "animal", "tool", "bedding"}

# As the last word of a longer name, these say little: a sewing machine is no coffee machine.
VAGUE = frozenset(("machine", "stand", "rack", "case", "board", "can", "paper", "bar", "tower"))

# What a thing may be said to have without that being another object.
_PARTS = """leg arm armrest back backrest backside seat top base wheel handle knob lid edge side
    front surface frame drawer door shelf cushion shade screen headboard glass pane finish bottom
    body color shape pattern cover sheet fabric upholstery"""
PARTS = frozenset(_PARTS.split())
COVERINGS = frozenset(("seat", "cover", "sheet", "fabric", "upholstery", "finish", "color", "top"))
# fmt: on


def _entries(text: str) -> list[tuple[str, ...]]:
    return [tuple(" ".join(name.split()) for name in row.split(",")) for row in text.split(";")]


NAMES = {names[0]: names for text in _KINDS.values() for names in _entries(text)}
_PARENTS = {names[0]: parent for parent, text in _KINDS.items() for names in _entries(text)}
INTERCHANGEABLE = [frozenset(group) for group in _entries(_INTERCHANGEABLE)]
ALIKE = [frozenset(group) for group in _entries(_ALIKE)]


def lineage(kind: str) -> tuple[str, ...]:
    """A kind and the wider ones that it belongs to: desk, table, furniture."""
    return (kind, *lineage(_PARENTS[kind])) if kind else ()
