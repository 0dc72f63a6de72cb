"""The lexicon, the tokens and the parse, with no room and no model."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mmlang3d.zeroshot import ParserDecoupler
from mmlang3d.zeroshot.lexicon import KNOWN_WORDS, Table, spellings, split_sentence
from mmlang3d.zeroshot.naming import RoomNames
from mmlang3d.zeroshot.parsing import parse
from mmlang3d.zeroshot.tokens import tokens_of

NAMES = RoomNames(["iron", "left luggage"])


def test_a_phrase_stands_for_each_of_its_spellings():
    found = {" ".join(words) for words in spellings("far [away] from/of")}
    assert found == {"far from", "far of", "far away from", "far away of"}
    assert ("north", "east", "of") in spellings("$compass of")


def test_the_longest_phrase_whose_condition_holds_comes_first():
    table = Table([("a", "", ["over > not to"]), ("b", "", ["over there > ."])])
    assert [tag for tag, _, _ in table.readings(["over", "there"])] == ["b", "a"]
    assert [tag for tag, _, _ in table.readings(["over", "there", "is"])] == ["a"]
    assert not list(table.readings(["over", "to"]))


def test_short_forms_are_written_out():
    assert " ".join(split_sentence("It's Ann's bed, isn't it?")) == "it is ann bed , is not it ?"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("to the far left hand side of", ["left"]),
        ("in the top right corner", ["rightmost", "highest", "corner"]),
        ("in the centre of the living room", ["middle of room"]),
        ("at the end of", ["end"]),
        ("at the end table", ["at", "the", "end table"]),
        ("on the left table", ["on", "the", "leftmost", "table"]),
        ("from the left luggage", ["from", "the", "left luggage"]),
        ("right next to", ["other", "next"]),
        ("in the kitchen", ["room"]),
        ("somewhere to sit down", ["seat"]),
    ],
)
def test_a_phrase_is_read_whole(text, values):
    assert [token.value for token in tokens_of(text, NAMES)] == values


@pytest.mark.parametrize(
    ("text", "value", "metres"),
    [
        ("within half a metre of", "within", 0.5),
        ("less than 30 cm away from", "within", 0.3),
        ("more than two feet from", "beyond", 0.6096),
    ],
)
def test_a_distance_is_read_in_metres(text, value, metres):
    (token,) = tokens_of(text, NAMES)
    assert (token.value, token.limit) == (value, pytest.approx(metres))


PARSES = {
    # What is said of the target
    "the small red chair next to the desk": "small red chair next to the desk",
    "chair near window": "chair near the window",
    "this is a bin. there is a desk to its left": "bin right of the desk",
    "a desk with a lamp on top": "desk holding the lamp",
    "the desk without a monitor": "desk not with the monitor",
    "the box on the floor behind the door": "box on the floor and behind the door",
    "the left of the two chairs": "leftmost chairs",
    "it stands by the stand": "object near the stand",
    # Commands
    "iron the shirt": "shirt",
    "pass me the iron": "iron",
    "can you water the plant by the window": "plant near the window",
    "empty the bin": "bin",
    "put the mug in the sink": "mug",
    "put the mug on the table in the sink": "mug on the table",
    "go to the kitchen and open the fridge": "fridge",
    "I left my backpack on the chair, can you get it?": "backpack on the chair",
    "look at the desk, there's a lamp on it, turn it on": "lamp on the desk",
    # Uses and parts
    "bring me something to read": "book",
    "I need to wash my hands": "sink",
    "I want to sit on the bench": "bench",
    "something to dig with": "something to dig",
    "open the oven door": "oven",
    "open the door of the fridge": "fridge",
    "the closet door": "closet door",
    "the leg of the table": "table",
    # A scene that is set first
    "among the four chairs, the one closest to the table": "chairs closest to the table",
    "when facing the sofa, the left side has a box": "leftmost box",
    "there is a desk with a cup on it. the cup is the target": "cup on the desk",
    "by the door there is a desk. on the desk is a cup": "cup on the desk",
    "this is a desk. on the desk is a cup": "desk holding the cup",
}


@pytest.mark.parametrize("sentence", PARSES)
def test_a_sentence_has_its_target_and_relations(sentence):
    assert parse(sentence, NAMES).wording() == PARSES[sentence]


@pytest.mark.parametrize(
    ("opening", "at", "start"),
    [
        ("facing the window", "window", None),
        ("if you are standing in front of the window", "window", None),
        ("as you look at the wall with the clock", "clock", None),
        ("standing in the middle of the room facing the door", "door", None),
        ("standing at the sink", None, "sink"),
        ("when you enter the room", None, "door"),
    ],
)
def test_a_viewpoint_is_no_target(opening, at, start):
    request = parse(f"{opening}, it is the bed on the left", NAMES)
    seen = [phrase and phrase.name for phrase in (request.looking_at, request.looking_from)]
    assert (request.wording(), seen) == ("leftmost bed", [at, start])


def test_the_decoupler_writes_one_sentence_for_each_anchor():
    query = "select the chair that is between the desk and the bed"
    parts = ParserDecoupler().decouple(query)
    assert (parts.target, parts.anchors) == ("chair", ["desk", "bed"])
    assert parts.rewrites == [
        "the chair is between the desk and another object",
        "the chair is between the bed and another object",
    ]
    assert parse(query, NAMES).wording() == "chair between the desk and the bed"
    (whole,) = ParserDecoupler().decouple("the lamp between the beds").rewrites
    assert "another" not in whole
    assert ParserDecoupler(min_anchors=3).decouple(query).rewrites == []


@pytest.mark.parametrize("mark", ["²", "①", "₂"])
def test_a_digit_that_is_no_number_counts_nothing(mark):
    target = parse(f"{mark} the chair", NAMES).target
    assert (target.nouns, target.count) == (["chair"], 0)


WORDS = sorted(KNOWN_WORDS | {"chair", "desks", "iron", "2", "1.5", "m", "half", "½", "²"})
COMMON = ["the", "of", "to", "on", "left", "chair", "is", "it", ",", ".", "and", "with"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS) | st.sampled_from(COMMON), min_size=1, max_size=20))
def test_any_run_of_words_is_parsed(words):
    request = parse(" ".join(words), NAMES)
    assert len(request.decoupled()) == len(request.relations())
