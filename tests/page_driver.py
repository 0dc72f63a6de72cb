"""What the browser tests do with a page."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from mmlang3d.utils.errors import UserError

SELECTED = '#objects [aria-current="true"] .number'


def answer_by_label(room, sentence):
    """The page needs only an answer's form. tests/apis asks the real grounder."""
    if not sentence.strip("? "):
        raise UserError("Sentence 1 has no words.")
    objects = sorted(room.objects, key=lambda item: item["label"] not in sentence)
    matches = [item["id"] for item in objects if item["label"] in sentence]
    return {
        "sentence": sentence,
        "target_class": sentence.split()[-1],
        "missing": None if matches else sentence.split()[-1],
        "nearest": None if matches else objects[0]["id"],
        "matches": matches,
        "anchors": [],
        "missing_anchors": [],
        "unmet_relations": ["on the moon"] if "moon" in sentence else [],
        "objects": [item | {"score": 0.87 / 10**rank} for rank, item in enumerate(objects)],
    }


def top_of(room, object_id, shift=(0, 0, 0)):
    box = room.instance(object_id).box
    return box[:3] + np.array([0, 0, box[5] / 2]) + shift


def place_of(tab, point):
    return tab.evaluate("point => viewer.camera.project(point)", list(point))


def drawn(tab):
    tab.evaluate("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")


def ask(tab, sentence):
    tab.locator("#sentence").fill(sentence)
    tab.keyboard.press("Enter")
    expect(tab.locator("#answer h2")).to_have_text(sentence)
    expect(tab.locator("#answer")).not_to_contain_text("Looking")


def pixels(tab):
    """(height, width, 3), of the room without its boxes."""
    tab.add_style_tag(content="#lines, #badges, #tip { visibility: hidden }")
    drawn(tab)
    return np.array(Image.open(io.BytesIO(tab.locator("#room").screenshot())).convert("RGB"), int)
