"""What a user may ask the starter grounder, in a room whose answers can be worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest
from inflection import pluralize

from mmlang3d.apis import GroundingInferencer

RED, BLUE, WHITE = (150, 40, 40), (50, 70, 140), (210, 210, 205)
# The room runs from -3 to 3 in x and y. Each has its label, centre, size and colour.
OBJECTS = {
    "desk": ("desk", (0, 2.6, 0.375), (1.8, 0.8, 0.75), WHITE),
    "left monitor": ("monitor", (-0.45, 2.8, 0.95), (0.5, 0.2, 0.4), WHITE),
    "right monitor": ("monitor", (0.45, 2.8, 0.95), (0.5, 0.2, 0.4), WHITE),
    "desk chair": ("chair", (0, 1.9, 0.45), (0.5, 0.5, 0.9), RED),
    "door chair": ("chair", (2.5, -1.4, 0.45), (0.5, 0.5, 0.9), BLUE),
    "lone chair": ("chair", (0, -0.2, 0.45), (0.5, 0.5, 0.9), WHITE),
    "door": ("door", (2.95, -2.3, 1), (0.1, 0.9, 2), WHITE),
    "bed": ("bed", (-2, 0, 0.3), (2, 1.4, 0.6), WHITE),
    "left stand": ("nightstand", (-2.75, -1, 0.25), (0.45, 0.45, 0.5), WHITE),
    "right stand": ("nightstand", (-2.75, 1, 0.25), (0.45, 0.45, 0.5), WHITE),
    "lamp": ("lamp", (-2.75, 1, 0.7), (0.25, 0.25, 0.4), WHITE),
    "couch": ("couch", (0, -2.55, 0.4), (2, 0.9, 0.8), BLUE),
    "big box": ("box", (-2.6, -2.6, 0.3), (0.7, 0.7, 0.6), WHITE),
    "small box": ("box", (1.7, -2.7, 0.15), (0.3, 0.3, 0.3), WHITE),
    "pallet 7": ("Pallet 7", (2.5, 0.5, 0.1), (0.8, 0.8, 0.2), WHITE),
    "pallet 8": ("Pallet 8", (2.5, 1.5, 0.1), (0.8, 0.8, 0.2), WHITE),
    "pump": ("XJ-900 pump", (1.6, 2.7, 0.2), (0.4, 0.4, 0.4), WHITE),
    "piano": ("Grandma's piano", (-2, 2.7, 0.6), (1.4, 0.6, 1.2), WHITE),
    "paper": ("toilet paper", (1.2, 0.5, 0.06), (0.12, 0.12, 0.12), WHITE),
    "toy": ("toy giraffe", (1.2, -0.9, 0.2), (0.2, 0.2, 0.4), WHITE),
}
NAMES = list(OBJECTS)
RELATIONS = ("next to", "closest to", "left of", "far from", "not on")
CHAIRS = "desk chair, door chair, lone chair"

ANSWERS = {
    "the bed": "bed",
    "BED!": "bed",
    "Could you take me to the bed, please?": "bed",
    "where can I find the lamp?": "lamp",
    "sit on the sofa": "couch",
    "I can't find my settee": "couch",
    "somewhere to sleep": "bed",
    "teh cuoch": "couch",
    "the chiar closest to the dor": "door chair",
    "pallet 7": "pallet 7",
    "go to Pallet #8": "pallet 8",
    "the pallets": "pallet 7, pallet 8",
    "the XJ-900 pump": "pump",
    "Grandma's piano": "piano",
    "the giraffe": "toy",
    "all the chairs": CHAIRS,
    "how many chairs are there?": CHAIRS,
    "the bed and the couch": "bed, couch",
    "the two chairs closest to the door": "door chair, lone chair",
    "the second closest chair to the door": "lone chair",
    "chairs that are not at the desk": "door chair, lone chair",
    "what is on the desk?": "left monitor, right monitor",
    "what is the lamp on?": "right stand",
    "the red chair": "desk chair",
    "the chair that is neither red nor blue": "lone chair",
    "the blue bed": "bed",
    "the larger box": "big box",
    "the box that isn't next to the couch": "big box",
    "the box in the corner": "big box",
    "the monitor on the left": "left monitor",
    "facing the desk, the right monitor": "right monitor",
    "the nightstand to the left of the bed": "left stand",
    "this is a nightstand. there is a bed to its left.": "right stand",
    "the nightstand with a lamp on it": "right stand",
    "the nightstand without a lamp": "left stand",
    "the box between the couch and the door": "small box",
    "the chair farthest from the desk": "door chair",
    "it is a chair. it is near the door and the couch.": "door chair",
    "the chair in the middle of the room": "lone chair",
    "I wonder where the bed is": "bed",
    "take a photo of the bed": "bed",
    "how tall is the bed?": "bed",
    "I don't want the couch, I want the bed": "bed",
    "ignore the couch and find the bed": "bed",
    "the way out": "door",
    "the musical instrument": "piano",
    "everything that is a chair": CHAIRS,
    "the pair of monitors": "left monitor, right monitor",
    "what does the desk have on it?": "left monitor, right monitor",
    "pallets 7 and 8": "pallet 7, pallet 8",
    "bed, couch & desk": "bed, couch, desk",
    "the biggest box and the red chair": "big box, desk chair",
    "the red chair and the white chair": "desk chair, lone chair",
    "the red and white chairs": "desk chair, lone chair",
    "everything blue": "door chair, couch",
    "the chair that is not blue or white": "desk chair",
    "all the chairs but the blue one": "desk chair, lone chair",
    "every chair except the one closest to the door": "desk chair, lone chair",
    "not the red chair, the blue one": "door chair",
    "not the box by the door, the other one": "big box",
    "the box that is bigger than the pump": "big box",
    "the chairs within 1.5 m of the door": "door chair",
    "all chairs more than two metres from the desk": "door chair, lone chair",
    "find the door, then the chair nearest to it": "door chair",
    "which nightstand is the lamp on?": "right stand",
    "the nightstand that the lamp is on": "right stand",
    "there is a lamp on this nightstand": "right stand",
    "the empty nightstand": "left stand",
    "the chair facing the desk": "desk chair",
    "the dimensions of the bed": "bed",
    "what is on the right nightstand?": "lamp",
    "the object called bed": "bed",
    "what is under the lamp?": "right stand",
    "the chair with a blue seat": "door chair",
    "of the monitors near the pump, the one closest to the piano": "left monitor",
    "the door's closest chair": "door chair",
    "the nearest of the chairs to the door": "door chair",
    "the box on the other side of the room from the door": "big box",
    "looking at the desk with two monitors, pick the one on the right": "right monitor",
}


@pytest.fixture(scope="module")
def ground():
    return GroundingInferencer()


def room_of(ground, colored=True):
    rng = np.random.default_rng(0)
    shell = rng.uniform((-3, -3, 0), (3, 3, 2.5), (9000, 3))
    shell[:5000, 2] = 0
    for start, (axis, side) in zip(range(5000, 9000, 1000), np.ndindex(2, 2), strict=True):
        shell[start : start + 1000, axis] = 6 * side - 3
    parts, boxes = [np.c_[shell, np.full((9000, 3), 128)]], []
    for label, center, size, color in OBJECTS.values():
        inside = center + size * rng.uniform(-0.5, 0.5, (200, 3))
        parts.append(np.c_[inside, np.tile(color if colored else (128,) * 3, (200, 1))])
        boxes.append({"id": len(boxes), "label": label, "center": center, "size": size})
    return ground.room(np.vstack(parts), boxes, up="z", units="m", align=False)


@pytest.fixture(scope="module")
def room(ground):
    return room_of(ground)


def meant(answer):
    return {NAMES[number] for number in answer["matches"]}


@pytest.mark.parametrize("sentence", ANSWERS)
def test_a_sentence_gets_its_objects(room, sentence):
    answer = room.ask(sentence)
    assert meant(answer) == set(ANSWERS[sentence].split(", "))
    ranked = [item["id"] for item in answer["objects"]]
    assert sorted(ranked) == list(range(len(NAMES)))
    assert ranked[: len(answer["matches"])] == answer["matches"]
    scores = [item["score"] for item in answer["objects"]]
    assert scores == sorted(scores, reverse=True)
    assert answer["missing"] is None and answer["nearest"] is None


@pytest.mark.parametrize(
    ("sentence", "missing"),
    [
        ("the toilet", "toilet"),
        ("the red elephant next to the bed", "elephant"),
        ("pallet 9", "pallet 9"),
        ("the cable", "cable"),
        ("how many chairs are on the desk?", "chairs on the desk"),
        ("the tablet", "tablet"),
        ("what is on the left nightstand?", "object on the nightstand"),
        ("the thing on the couch", "object on the couch"),
        ("something next to the toilet", "object next to the toilet"),
        ("the box cutter", "box cutter"),
        ("how many green chairs are there?", "green chairs"),
        ("hello", "hello"),
    ],
)
def test_no_match_says_what_is_missing_and_what_is_nearest(room, sentence, missing):
    answer = room.ask(sentence)
    assert answer["matches"] == [] and answer["missing"] == missing
    assert answer["nearest"] == answer["objects"][0]["id"] and len(answer["objects"]) == len(NAMES)


def test_the_nearest_is_of_a_like_kind(room):
    assert NAMES[room.ask("the stool")["nearest"]].endswith(("chair", "couch"))


def test_anchors_are_found_or_named_as_missing(room):
    answer = room.ask("the lamp on the nightstand, near the fridge")
    assert meant(answer) == {"lamp"} and answer["missing_anchors"] == ["fridge"]
    assert [(a["mention"], NAMES[a["id"]]) for a in answer["anchors"]] == [
        ("nightstand", "right stand")
    ]
    assert answer["decoupled"] == ["the lamp is on the nightstand", "the lamp is near the fridge"]


def test_of_two_targets_the_absent_one_is_named(room):
    for sentence in ("the bed and the fridge", "the fridge and the bed"):
        answer = room.ask(sentence)
        assert meant(answer) == {"bed"} and answer["missing_anchors"] == ["fridge"]


def test_the_end_of_a_long_sentence_counts(room):
    padding = "it is really quite nice and very comfortable. " * 100
    for ending, name in (("door", "door chair"), ("desk", "desk chair")):
        assert meant(room.ask(f"a chair. {padding} it is next to the {ending}.")) == {name}


def test_a_colour_rules_nothing_out_in_a_scan_without_any(ground):
    assert len(room_of(ground, colored=False).ask("all the red chairs")["matches"]) == 3


def test_a_detectors_second_guess_is_found(room):
    def guessed(item):
        probs = {"bed": 0.6, "table": 0.4} if item.label == "bed" else {item.label: 1.0}
        return replace(item, label_probs=probs, score=0.8)

    kept = (item for item in room.instances if item.label not in ("desk", "nightstand"))
    guessed_room = replace(room, instances=tuple(map(guessed, kept)))
    assert meant(guessed_room.ask("the table")) == {"bed"}
    assert guessed_room.ask("the bathtub")["matches"] == []


@pytest.mark.parametrize("probability", [0.002, 0.01, 0.03, 0.04, 0.1])
def test_no_relation_turns_no_match_into_a_match(room, probability):
    faint = detected(
        room, small_box={"label_probs": {"box": 1 - probability, "stool": probability}}
    )
    places = [f"{relation} the {anchor}" for relation in RELATIONS for anchor in ("couch", "oven")]
    places += ["between the couch and the door", "in the corner"]
    for name in ("the stool", "the stool near the bed", "the thing on the couch", "all the stools"):
        if not faint.ask(name)["matches"]:
            answers = faint.answers([f"{name} that is {place}" for place in places])
            assert [answer["sentence"] for answer in answers if answer["matches"]] == []
    assert bool(faint.ask("the stool")["matches"]) == (probability > 0.05)


def test_a_count_agrees_with_the_rooms_list(room):
    guesses = {"couch": 0.55, "bench": 0.45}
    for asked in (room, detected(room, couch={"label_probs": guesses})):
        labels = [item["label"] for item in asked.objects]
        for name in ("chair", "couch", "bench", "armchair", "stool", "monitor"):
            assert len(asked.ask(f"how many {pluralize(name)}?")["matches"]) == labels.count(name)


@pytest.mark.parametrize(
    ("sentence", "unmet"),
    [
        ("the lamp on the nightstand", []),
        ("the lamp on the bed", ["on the bed"]),
        ("the red couch next to the desk", ["red", "next to the desk"]),
        ("the bed by the window", ["near the window"]),
        ("the lamp that is not on the nightstand", ["not on the nightstand"]),
        ("the pump between the bed and the couch", ["between the bed and the couch"]),
        ("the bed, in the middle of the room", ["in the middle of the room"]),
        ("the monitor on the desk by the pump", []),
        ("the lamp on the nightstand by the door", ["near the door"]),
        ("the bed and the red couch", ["red"]),
        ("put the lamp on the desk", []),
        ("the toilet by the bed", []),
    ],
)
def test_an_answer_says_what_does_not_hold(room, sentence, unmet):
    assert room.ask(sentence)["unmet_relations"] == unmet


def test_every_missing_anchor_is_named(room):
    sentence = "the chair" + " near the desk and" * 15 + " next to the toilet"
    assert room.ask(sentence)["missing_anchors"] == ["toilet"]


def test_a_room_among_many_objects_gets_the_same_answers(room):
    crate = replace(room.instances[0], label="pallet", caption="pallet", rgb=WHITE)
    boxes = [np.array([20 + n % 20, n // 20, 0.2, 0.4, 0.4, 0.4]) for n in range(400)]
    others = [replace(crate, box=box, id=100 + n) for n, box in enumerate(boxes)]
    crowded = replace(room, instances=(*room.instances, *others))
    for sentence in (text for text in ANSWERS if "pallet" not in text):
        assert meant(crowded.ask(sentence)) == set(ANSWERS[sentence].split(", ")), sentence
    assert crowded.ask("the pallet next to the pallet farthest from the bed")["matches"][0] > 450


def test_a_second_guess_needs_its_anchors_to_be_there(room):
    guessed_room = detected(room, small_box={"label_probs": {"box": 0.9, "stool": 0.1}})
    assert meant(guessed_room.ask("the stool")) == {"small box"}
    assert guessed_room.ask("the stool between the stove and the bathtub")["matches"] == []


def test_a_label_that_the_user_gave_outweighs_a_detectors(room):
    def renamed(item):
        is_own = item.id == NAMES.index("lone chair")
        return replace(item, label="old chairs") if is_own else replace(item, score=0.9)

    corrected = replace(room, instances=tuple(map(renamed, room.instances)))
    assert meant(corrected.ask("the old chairs")) == {"lone chair"}


def test_a_renamed_object_is_told_from_others_of_its_kind(room):
    renamed = replace(room, instances=room.instances)
    renamed.rename(NAMES.index("lone chair"), "old chairs")
    for sentence in ("the old chairs", "the old chair", "how many old chairs are there?"):
        assert meant(renamed.ask(sentence)) == {"lone chair"}
    assert meant(renamed.ask("all the chairs")) == set(CHAIRS.split(", "))


def detected(room, **changes):
    """The room as a detector gives it, with some objects' fields changed."""
    items = [replace(item, score=0.9) for item in room.instances]
    for name, fields in changes.items():
        row = NAMES.index(name.replace("_", " "))
        items[row] = replace(items[row], **fields)
    return replace(room, instances=tuple(items))


def test_a_count_leaves_low_confidence_detections_out(room):
    guessed_room = detected(room, lone_chair={"score": 0.4})
    assert meant(guessed_room.ask("how many chairs are there?")) == {"desk chair", "door chair"}
    assert meant(guessed_room.ask("the white chair")) == {"lone chair"}


def test_a_guess_is_checked_against_the_usual_size(room):
    guessed_room = detected(
        room,
        bed={"label_probs": {"bed": 0.6, "stool": 0.4}},
        small_box={"label_probs": {"box": 0.7, "stool": 0.3}},
    )
    assert NAMES[guessed_room.ask("the stool")["objects"][0]["id"]] == "small box"


def test_any_run_of_words_gets_an_answer(room):
    rng = np.random.default_rng(0)
    words = sorted({word for sentence in ANSWERS for word in sentence.split()} | set(",.(0"))
    sentences = [" ".join(["a", *rng.choice(words, rng.integers(1, 25))]) for _ in range(150)]
    for answer in room.answers(sentences, batch_size=16):
        assert np.isfinite([item["score"] for item in answer["objects"]]).all(), answer["sentence"]
