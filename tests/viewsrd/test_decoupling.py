import json
import math
import sqlite3
from contextlib import closing

import pytest
from mmlang3d.viewsrd import LocalLanguageModel
from mmlang3d.viewsrd.srd.matching import best_candidate, is_good_enough, length_weight, similarity
from mmlang3d.viewsrd.srd.questions import Question, sentence_of_reply
from support import config_path, run

from mmlang3d.apis.answering import Grounder
from mmlang3d.apis.loading import build_decoupler, decoupler_in, load_classifier
from mmlang3d.commands.cli import main
from mmlang3d.language.mentions import MentionFinder
from mmlang3d.language.sentence_cache import open_sentence_cache
from mmlang3d.utils.errors import DataError, MissingDataError

BETWEEN = "find the chair that is between the bed and the desk"


def test_the_papers_worked_length_weights():
    weights = [length_weight(words, query_words=7, anchors=2) for words in range(1, 8)]
    assert weights == pytest.approx([0.4, 0.6, 0.8, 1, 0.8, 0.6, 0.4])
    assert length_weight(30, 7, 2) == 0


def test_similarity_counts_distinct_words_and_survives_single_ones():
    assert similarity(["the", "bed", "the"], ["the", "bed"]) == pytest.approx(2 / math.log(6))
    assert similarity(["bed"], ["bed"]) == pytest.approx(1 / math.log(2))


def test_matching_prefers_the_class_then_shared_words_then_the_first():
    query = "the chair far from the bed"
    near, far = "the chair is near the bed", "the chair is far from bed"
    assert best_candidate(query, [near, far], [True, True], 1) == far
    assert best_candidate(query, [near, far], [True, False], 1) == near
    assert best_candidate(query, ["a b", "c d"], [True, True], 1) == "a b"


@pytest.mark.parametrize(
    ("sentence", "label", "target", "anchors"),
    [
        (
            "The fridge by the trash cans, and a can.",
            "refrigerator",
            "fridge",
            ["trash can", "can"],
        ),
        ("this chair is at a desk. the chair is red", "office chair", "chair", ["desk"]),
        ("it is on the shelves", "chair", "chair", ["shelf"]),
    ],
)
def test_target_and_anchor_words(sentence, label, target, anchors):
    labels = ["refrigerator", "trash can", "can", "chair", "office chair", "desk", "shelf"]
    found = MentionFinder(labels).target_and_anchors(sentence, label)
    assert (found[0].phrase, [item.label for item in found[1]]) == (target, anchors)


@pytest.mark.parametrize(
    ("reply", "sentence"),
    [
        ('<think>Left?\nNo.</think>\n\n"It is near."\nI hope that helps', "It is near."),
        ("Left? No.</think>Here it is:\n**It is near.**", "It is near."),
        ("<think>cut short", ""),
        (" \n...", ""),
    ],
)
def test_a_reply_is_cut_down_to_its_sentence(reply, sentence):
    assert sentence_of_reply(reply) == sentence


@pytest.mark.parametrize("name", ["google/flan-t5-base", "HuggingFaceTB/SmolLM2-135M-Instruct"])
@pytest.mark.slow
def test_a_local_model_answers_alike_in_a_batch_and_alone(name):
    prompts = [
        "Which colour is grass? Answer with one word.",
        "Repeat this word, please, and say nothing else at all: chair",
    ]
    questions, llm = (
        [Question(p, "", "", "") for p in prompts],
        LocalLanguageModel(name, max_tokens=8),
    )
    (together,) = llm.answer(questions)
    assert together == {
        p: r for q in questions for batch in llm.answer([q]) for p, r in batch.items()
    }
    assert "green" in together[prompts[0]].lower() and prompts[0] not in together[prompts[0]]


@pytest.mark.parametrize(
    ("reply", "is_good"),
    [
        ("the chair is near the bed", True),
        ("the chair is far from the bed", False),
        ("the bed is near the chair", False),
        ("the chair is near the bed and left of the desk", False),
        ("the chair and the bed", False),
    ],
)
def test_a_reply_is_good_enough_in_the_querys_own_relation(reply, is_good):
    query = "the chair next to the bed and left of the desk"
    assert is_good_enough(reply, query, "chair", "bed", ["desk"]) == is_good


@pytest.mark.parametrize("name", ["_base_/srd", "srd-int8"])
@pytest.mark.slow
def test_the_default_llm_splits_between_in_few_calls(viewsrd_run, name):
    decoupler = build_decoupler(decoupler_in(config_path(name)))
    asked, answer = [], decoupler.llm.answer
    decoupler.llm.answer = lambda questions: asked.extend(questions) or answer(questions)
    with open_sentence_cache(None) as cache:
        found = decoupler([BETWEEN], load_classifier(viewsrd_run / "viewsrd/classifier"), cache)
    for rewrite, anchor in zip(found[BETWEEN].rewrites, ("bed", "desk"), strict=True):
        assert rewrite.endswith(f"between the {anchor} and another object")
    assert len(asked) <= 4


def test_the_demo_answers_a_two_anchor_sentence_through_the_llm(viewsrd_run):
    result = json.loads((viewsrd_run / "viewsrd/result.json").read_text())
    assert len(result["anchors"]) >= 2 and len(result["decoupled"]) == len(result["anchors"])


def test_one_sentence_is_printed_and_a_dry_run_stores_nothing(
    viewsrd_run, tmp_path, capsys, package_log
):
    words = [
        "decouple",
        "--text",
        BETWEEN.title() + ".",
        "--classifier",
        viewsrd_run / "viewsrd/classifier",
    ]
    words = list(map(str, [*words, "--cache", tmp_path / "cache"]))
    assert main([*words, "--dry-run"]) == 0
    assert "1 sentences need at most 16 calls to google/flan-t5" in package_log[-1]
    assert main([*words, "--config", str(config_path("srd-rules"))]) == 0
    assert json.loads(capsys.readouterr().out.splitlines()[-1]) == {
        "query": BETWEEN,
        "target": "chair",
        "anchors": ["bed", "desk"],
        "rewrites": ["the chair is between the bed", "the chair is between the desk"],
    }


def test_the_cache_is_keyed_by_model_and_prompt(viewsrd_run, package_log):
    classifier, rules = (
        load_classifier(viewsrd_run / "viewsrd/classifier"),
        decoupler_in(config_path("srd-rules")),
    )
    first, renamed = build_decoupler(rules), build_decoupler(rules)
    renamed.llm.name = "other"
    reworded = build_decoupler({**rules, "prompt": "{query} {anchor}?"})
    with open_sentence_cache(None) as cache:
        for decoupler, calls in ((first, 2), (first, 0), (renamed, 2), (reworded, 2)):
            decoupler([BETWEEN, BETWEEN], classifier, cache)
            assert f"need {calls} calls" in package_log[-1]


@pytest.mark.parametrize("name", ["deepseek", "qwen", "ollama", "paraphrase"])
def test_each_shipped_decoupler_counts_its_calls(viewsrd_run, name, package_log):
    with open_sentence_cache(None) as cache:
        decoupler = build_decoupler(decoupler_in(config_path(f"srd-{name}")))
        decoupler(
            [BETWEEN], load_classifier(viewsrd_run / "viewsrd/classifier"), cache, dry_run=True
        )
    assert f"need {1 if name == 'paraphrase' else 12} calls" in package_log[-1]


def test_foreign_and_newer_caches_are_refused_and_left_alone(tmp_path):
    text, foreign, newer = (tmp_path / name for name in "abc")
    text.write_text("my notes " * 50)
    with open_sentence_cache(newer):
        pass
    for path, statement in ((foreign, "CREATE TABLE mine (x)"), (newer, "PRAGMA user_version = 2")):
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(statement)
    for path, message in ((text, "not usable"), (foreign, "another program"), (newer, "Upgrade")):
        before = path.read_bytes()
        with pytest.raises(DataError, match=message), open_sentence_cache(path):
            pass
        assert path.read_bytes() == before


@pytest.mark.slow
def test_training_without_a_cache_names_the_command(rooms, tmp_path, capsys):
    assert run("train", "viewsrd-small_rooms", rooms, tmp_path) == 1
    assert f"mmlang3d decouple {rooms}/referit3d/sr3d.csv --cache" in capsys.readouterr().err


def test_a_missing_llm_stops_a_question_and_leaves_none_half_treated(tmp_path):
    config = tmp_path / "srd.py"
    llm = {"type": "LocalLanguageModel", "name": str(tmp_path / "no/such/model")}
    config.write_text(f"decoupler = dict(type='RelationDecoupler', llm={llm})")
    grounder = Grounder(srd=config)
    for _ in range(2):
        with pytest.raises(MissingDataError, match="--no-srd"):
            grounder._decouple(BETWEEN)
