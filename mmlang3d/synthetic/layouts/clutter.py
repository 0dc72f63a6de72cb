"""The small things that lie about in each sort of place. Each is listed as often as it is drawn."""

# fmt: off
ON_DESKS = (
    *("book", "paper", "cup", "cup", "bottle", "laptop", "laptop", "telephone", "telephone"),
    *("table lamp", "table lamp", "printer", "small box", "books", "litter", "bag", "monitor"),
    *("potted plant", "backpack", "computer tower", "litter", "pile of books", "telephone"),
)
ON_TABLES = (
    *("potted plant", "table lamp", "small box", "box", "bag", "book", "book", "cup", "bottle"),
    *("laptop", "bowl", "paper", "tissue box", "telephone", "purse", "monitor", "tray", "litter"),
    *("lying jacket", "backpack"),
)
ON_SIDE_TABLES = ("telephone", "telephone", "book", "cup", "tissue box", "potted plant", "bottle")
ON_WORKTOPS = (
    *("microwave", "microwave", "coffee maker", "coffee maker", "toaster", "kettle", "dish rack"),
    *("dish rack", "paper towel roll", "bottle", "cup", "bowl", "small box", "tray", "litter"),
    *("microwave", "coffee maker"),
)
ON_VANITIES = (
    *("bottle", "bottle", "cup", "tissue box", "folded towel", "folded towel", "toilet paper"),
    "soap dispenser",
)
ON_FURNITURE = (
    *("box", "small box", "printer", "printer", "potted plant", "microwave", "table lamp", "books"),
    *("table lamp", "speaker", "basket", "storage bin", "bag", "bottle", "laundry", "litter"),
    *("pile of books", "coffee maker", "microwave", "litter"),
)
ON_SHELVES = (*["books"] * 5, "box", "small box", "book", "storage bin", "folded towel")
IN_STORES = (
    *("small box", "box", "box", "basket", "basket", "storage bin", "bottle", "bottle", "laundry"),
    *("folded towel", "bag", "litter", "litter", "shoes", "pile of books"),
)
ON_BEDS = (
    *("bag", "backpack", "laundry", "laundry", "laundry", "blanket", "lying jacket"),
    *("backpack", "folded towel", "pillow", "pillow"),
)
UNDER_DESKS = (*["computer tower"] * 3, "wastebasket", "box", "backpack")
ON_FLOORS = (
    *["wastebasket"] * 3, *["box"] * 3, *["backpack"] * 3, "stool", "object",
    *("object", "recycling bin", "bag", "storage bin", "bucket", "fan", "board", "trash can"),
    *("box", "box", "tool", "suitcase"),
)
ON_BEDROOM_FLOORS = (
    *["shoes"] * 9, *["backpack"] * 3, *["lying suitcase"] * 3, *["wastebasket"] * 2, *["bag"] * 2,
    *["laundry hamper"] * 2, *["laundry"] * 3, "suitcase", "laundry basket", "basket", "guitar",
    *("ball", "dumbbell", "box", "storage bin", "fan", "object", "box", "tool"),
    *("suitcase", "shoes", "laundry basket"),
)
ON_BATHROOM_FLOORS = ("wastebasket", "mat", "scale", "plunger", "bottle", "bucket", "toilet paper")
# People leave things in odd places too.
ANYWHERE = (*ON_DESKS, *ON_TABLES, *ON_WORKTOPS, *ON_FURNITURE, *IN_STORES, *ON_BEDS)
RARITIES = (
    *("bicycle", "ladder", "cart", "water cooler", "piano", "person", "column", "stairs", "rail"),
    *("fireplace", "large object", "bicycle", "bench", "convector", "cart"),
)
ON_HOME_WALLS = (
    *["picture"] * 4, *["small picture"] * 3, "wall shelf", "wall shelf", "clothes", "jacket",
    "mirror", "decoration", "clock", "light", "light switch", "towel", "wall tv", "radiator",
    "wall lamp",
)
ON_OFFICE_WALLS = (
    *["whiteboard"] * 7, "picture", "picture", "small picture", "wall tv", "overhead cabinet",
    "blackboard", "bulletin board", "clock", "sign", "light switch", "fire extinguisher", "jacket",
    "radiator", "convector", "wall shelf", "ledge", "wall phone", "paper towel dispenser",
)
ON_BATHROOM_WALLS = (
    *["towel"] * 9, "bar", "bar", "small picture", "overhead cabinet", "light switch", "light",
    "paper towel dispenser", "soap dispenser", "mirror", "toilet paper",
)
ON_RESTROOM_WALLS = (
    *["paper towel dispenser"] * 4, *["soap dispenser"] * 3, "bar", "bar", "mirror", "sign",
)
# fmt: on
