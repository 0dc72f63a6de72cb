"""The small things that lie about in each sort of place. Each is listed as often as it is drawn."""

# fmt: off
ON_DESKS = (
    *("book", "book", "paper", "cup", "cup", "bottle", "bottle", "laptop", "laptop", "telephone"),
    *("telephone", "table lamp", "table lamp", "printer", "box", "box", "books", "speaker", "bag"),
    *("tissue box", "tray", "potted plant", "backpack", "computer tower"),
)
ON_TABLES = (
    *("potted plant", "box", "box", "bag", "book", "book", "cup", "bottle", "laptop", "bowl"),
    *("paper", "tissue box", "telephone", "purse", "monitor", "tray"),
)
ON_WORKTOPS = (
    *("microwave", "microwave", "coffee maker", "coffee maker", "toaster", "kettle", "dish rack"),
    *("paper towel roll", "bottle", "bottle", "cup", "bowl", "box", "tray"),
)
ON_VANITIES = ("bottle", "bottle", "cup", "tissue box", "folded towel", "toilet paper")
ON_FURNITURE = (
    *("box", "box", "box", "printer", "potted plant", "potted plant", "microwave", "books"),
    *("book", "table lamp", "speaker", "basket", "storage bin", "bag", "bottle", "folded towel"),
)
ON_SHELVES = ("books", "books", "box", "box", "book", "basket", "storage bin", "folded towel")
ON_BEDS = ("litter", "bag", "backpack", "laundry", "laundry", "blanket", "blanket", "book")
ON_FLOORS = (
    *["trash can"] * 4, *["box"] * 4, *["backpack"] * 2, *["object"] * 2,
    *("recycling bin", "bag", "litter", "storage bin", "bucket", "fan", "board", "stool"),
)
ON_BEDROOM_FLOORS = (
    *["shoes"] * 4, *["backpack"] * 3, *["suitcase"] * 2, *["trash can"] * 2, *["bag"] * 2,
    *("laundry", "laundry hamper", "laundry basket", "basket", "guitar", "ball", "dumbbell"),
    *("box", "storage bin", "fan", "litter", "object"),
)
ON_BATHROOM_FLOORS = ("trash can", "trash can", "mat", "scale", "plunger", "bottle", "bucket")
RARITIES = (
    *("bicycle", "ladder", "cart", "water cooler", "piano", "person", "column", "stairs", "rail"),
    *("fireplace", "large object", "large object", "bench", "radiator", "radiator"),
)
ON_HOME_WALLS = (
    *["picture"] * 8, "wall tv", "wall shelf", "clothes", "jacket", "mirror", "decoration", "clock",
    "light", "light switch", "towel", "ledge", "litter",
)
ON_OFFICE_WALLS = (
    *["whiteboard"] * 6, *["picture"] * 4, "wall tv", "wall tv", "overhead cabinet", "blackboard",
    "bulletin board", "clock", "sign", "light switch", "fire extinguisher", "jacket", "litter",
)
ON_BATHROOM_WALLS = (
    *["towel"] * 6, "bar", "bar", "picture", "overhead cabinet", "light switch", "light", "litter",
    "paper towel dispenser", "soap dispenser", "mirror",
)
# fmt: on
