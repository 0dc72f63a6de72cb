"""The words of generated sentences. ``{a}`` and ``{b}`` are anchors, and ``{word}`` an ordinal."""

# fmt: off
# Things that no generated room holds, for sentences that fit nothing.
STRANGERS = (
    "elephant", "horse", "dog", "cat", "cow", "tiger", "penguin", "zebra", "car", "boat", "tractor",
    "airplane", "tree", "fountain", "pool", "tent", "statue", "robot", "staircase", "elevator",
    "aquarium", "motorcycle", "banana", "pizza", "person", "dragon", "rocket", "bridge", "bird",
    "snowman", "canoe", "harp", "trampoline", "volcano", "camel", "truck", "lion", "bus",
)
COLOR_WORDS = {
    "gray": ("gray", "grey"), "beige": ("beige", "cream", "off white"), "tan": ("tan",
        "light brown"),
    "dark brown": ("dark brown", "dark", "brown"), "black": ("black", "black", "black", "dark"),
    "silver": ("silver", "light gray"), "blue": ("blue", "blue", "dark blue"), "red": ("red", "red",
        "maroon"),
    "white": ("white", "white", "white", "light colored"),
}
OTHER_ADJECTIVES = {
    "round": ("round", "circular"), "large": ("large", "big", "wide"), "small": ("small", "little"),
    "l shaped": ("l shaped", "l - shaped"), "smallest": ("smallest", "smaller"),
    "largest": ("largest", "biggest", "larger"), "leftmost": ("leftmost", "left", "left most"),
    "rightmost": ("rightmost", "right", "right most"),
}
# Each follows "it is". Captions use the first.
PLACES = {
    "corner": ("in the corner", "in a corner of the room", "in the corner of the room",
        "tucked into the corner"),
    "wall": ("against the wall", "along the wall", "by the wall", "up against a wall",
        "near the wall", "next to the wall"),
    "hung": ("on the wall", "mounted on the wall", "hanging on the wall", "attached to the wall"),
    "middle": ("in the middle of the room", "in the center of the room", "in the middle"),
    "on": ("on {a}", "on top of {a}", "atop {a}", "resting on {a}"),
    "above": ("above {a}", "over {a}", "up above {a}"),
    "under": ("under {a}", "below {a}", "beneath {a}", "underneath {a}"),
    "next": ("next to {a}", "next to {a}", "beside {a}", "by {a}", "adjacent to {a}",
        "right next to {a}"),
    "apart": ("not next to {a}", "not near {a}", "not by {a}", "away from {a}", "far from {a}"),
    "near": ("near {a}", "close to {a}", "by {a}", "not far from {a}"),
    "at": ("at {a}", "pulled up to {a}", "pushed in at {a}", "in front of {a}",
        "on one side of {a}", "around {a}"),
    "facing": ("facing {a}", "turned towards {a}", "across from {a}", "opposite {a}"),
    "front": ("in front of {a}", "directly in front of {a}"),
    "behind": ("behind {a}", "at the back of {a}"),
    "left": ("to the left of {a}", "on the left side of {a}", "left of {a}", "on the left of {a}",
        "just to the left of {a}"),
    "right": ("to the right of {a}", "on the right side of {a}", "right of {a}",
        "on the right of {a}", "just to the right of {a}"),
    "between": ("between {a} and {b}", "in between {a} and {b}", "in the middle of {a} and {b}"),
    "closest": ("closest to {a}", "nearest to {a}", "nearest {a}", "the one closest to {a}"),
    "farthest": ("farthest from {a}", "furthest from {a}", "the one farthest away from {a}"),
    "from": ("{word} from {a}", "the {word} one from {a}", "the {word} closest to {a}"),
    "from left": ("{word} from the left", "the {word} one from the left"),
    "from right": ("{word} from the right", "the {word} one from the right"),
    "leftmost": ("on the left", "the one on the left", "on the far left", "first from the left"),
    "rightmost": ("on the right", "the one on the right", "on the far right",
        "first from the right"),
    "view left": ("on the left when facing {a}", "the leftmost one if you face {a}",
        "on your left as you look at {a}"),
    "view right": ("on the right when facing {a}", "the rightmost one if you face {a}",
        "on your right as you look at {a}"),
    "carries": ("with {a} on it", "with {a} on top of it", "holding {a}"),
    "seats": ("with {a} at it", "with {a} pulled up to it"),
}
# The same facts as whole sentences, which name the anchor first.
INVERSIONS = {
    "next": ("there is {a} next to it", "{a} is beside it", "it has {a} next to it"),
    "near": ("there is {a} nearby", "{a} is close to it"),
    "left": ("there is {a} to its right", "{a} is to the right of it", "to its right is {a}"),
    "right": ("there is {a} to its left", "{a} is to the left of it", "to its left is {a}"),
    "under": ("there is {a} above it", "{a} is over it"),
    "above": ("there is {a} below it", "{a} is under it"),
    "carries": ("there is {a} on it", "it has {a} on top", "{a} sits on it", "on top of it is {a}"),
    "seats": ("it has {a} at it", "there is {a} pulled up to it", "{a} stands at it"),
    "front": ("there is {a} behind it",), "behind": ("there is {a} in front of it",),
    "facing": ("it faces {a}",),
    "view left": ("facing {a}, it is the one on the left",
        "when you look at {a}, it is on the left"),
    "view right": ("facing {a}, it is the one on the right",
        "when you look at {a}, it is on the right"),
}
# True of any object, or of any of a class, and no help in finding it. People write such things.
ASIDES = {
    "": ("you can see it from inside the room", "it is one of the things in this room",
        "it is hard to miss", "it is part of the furnishings here",
        "you will find it if you walk around", "that is the one i mean"),
    "chair": ("it is used for sitting", "it has a back and a seat", "one person can sit on it"),
    "couch": ("several people can sit on it", "it has a soft seat and a back"),
    "table": ("it has a flat top", "things can be put on its surface", "it stands on the floor"),
    "desk": ("it is used for work", "it has a flat surface to write on"),
    "cabinet": ("it is used for storage", "things are kept inside it",
        "its doors or drawers are closed"),
    "bed": ("it is used for sleeping", "it has a mattress"),
    "refrigerator": ("it keeps food cold", "its door is closed"),
    "bookshelf": ("it is filled with books", "it has several levels"),
}
OPENINGS = ("this is {}", "this is {}", "there is {}", "there is {}", "{}", "it is {}",
    "the object is {}", "the item is {}")
VERBS = ("is", "is", "is", "is", "is located", "is placed", "sits", "is sitting", "is positioned",
    "can be found")
COMMANDS = ("", "", "", "", "", "find ", "select ", "show me ", "where is ", "pick ", "look for ")
QUANTIFIERS = ("all the", "all the", "all", "the", "all of the", "find all the", "show me the")
# fmt: on
