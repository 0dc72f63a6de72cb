"""scene.html and the explorer, in a real browser."""

import csv
import io
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import trimesh
from PIL import Image
from playwright.sync_api import expect
from small_room import small_room

from mmlang3d.inventory import open_room
from mmlang3d.structures.cloud import Cloud
from mmlang3d.structures.room import Instance
from mmlang3d.utils.errors import UserError
from mmlang3d.visualization.cutaway import TOWARDS_VIEWER
from mmlang3d.visualization.explorer import Explorer
from mmlang3d.visualization.page import save_html
from mmlang3d.visualization.rooms import picture_of
from mmlang3d.visualization.session import Session

pytestmark = pytest.mark.slow
HOSTILE = "a </script><script>window.ran=1</script> &amp; <b>$x_$</b>"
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
        "objects": [item | {"score": 0.87 / 10**rank} for rank, item in enumerate(objects)],
    }


@pytest.fixture
def show(open_tab, tmp_path):
    def shown(room, *sentences):
        answers = [answer_by_label(room, sentence) for sentence in sentences]
        save_html(picture_of(room, answers), tmp_path / "scene.html")
        return open_tab((tmp_path / "scene.html").as_uri())

    return shown


@pytest.fixture
def served(tmp_path):
    room = small_room("y", "mm")
    room.instances += (replace(room.instance(5), id=1, label="box", score=0.2),)
    session = Session(room, lambda text: answer_by_label(room, text), tmp_path / "study.room")
    explorer = Explorer(session, port=0)
    yield explorer.url
    explorer.stop()


def top_of(room, object_id, shift=(0, 0, 0)):
    box = room.instance(object_id).box
    return box[:3] + np.array([0, 0, box[5] / 2]) + shift


def place_of(tab, point):
    return tab.evaluate("point => viewer.camera.project(point)", list(point))


def drawn(tab):
    tab.evaluate("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")


def ask(tab, sentence):
    tab.locator("#sentence").fill("")
    tab.locator("#sentence").press_sequentially(sentence)
    tab.keyboard.press("Enter")
    expect(tab.locator("#answer h2")).to_have_text(sentence)
    expect(tab.locator("#answer")).not_to_contain_text("Looking")


def as_mesh(room):
    boxes = [item.box for item in room.instances]
    parts = [trimesh.creation.box(box[3:]).apply_translation(box[:3]) for box in boxes]
    mesh = trimesh.util.concatenate(parts)
    return replace(room, mesh=Cloud(np.array(mesh.vertices), triangles=np.array(mesh.faces)))


@pytest.mark.parametrize("form", [lambda room: room, as_mesh], ids=["points", "mesh"])
def test_a_click_selects_the_furniture_and_not_a_box_in_front_of_it(show, form):
    room = form(small_room())
    on_table = top_of(room, 7, (-0.35, 0.1, 0))
    floating = Instance(np.r_[on_table + 0.9 * TOWARDS_VIEWER, 0.7, 0.7, 0.7], "lamp", "lamp", id=1)
    room.instances += (floating,)
    tab = show(room)
    tab.mouse.move(*place_of(tab, on_table))
    expect(tab.locator("#tip")).to_have_text(
        "7: This is a brown table. It is next to a chair. (0.90)"
    )
    tab.mouse.click(*place_of(tab, on_table))
    expect(tab.locator(SELECTED)).to_have_text("7")
    tab.mouse.click(*place_of(tab, top_of(room, 7, (1.2, -0.9, -0.75))))  # the floor
    expect(tab.locator(SELECTED)).to_have_count(0)


def test_the_tip_of_a_resting_pointer_returns_after_a_redraw_but_not_in_a_drag(show):
    room = small_room()
    tab = show(room)
    drawn(tab)
    tab.clock.install()
    tip = tab.locator("#tip")
    tab.mouse.move(*place_of(tab, top_of(room, 7, (-0.35, 0.1, 0))))
    expect(tip).to_be_visible()
    tab.evaluate("viewer.redraw()")  # as the first frame, a resize or a late answer does
    expect(tip).to_be_visible()
    expect(tip).to_contain_text("7: This is a brown table.")

    tab.mouse.down()
    tab.mouse.move(*place_of(tab, top_of(room, 7, (-0.2, 0.1, 0))))
    drawn(tab)
    tab.clock.run_for(1000)
    assert tip.is_hidden()


def test_badges_of_close_objects_stay_apart_and_doubtful_ones_wait(show):
    room = small_room()
    crowd = [
        replace(room.instance(7), id=100 + n, score=0.55 if n < 50 else 0.1) for n in range(60)
    ]
    room.instances += tuple(crowd)
    tab = show(room)
    expect(tab.locator(".badge:visible")).to_have_count(40)
    expect(tab.locator("#objects li")).to_have_count(54)  # all that fine-tuning would learn from
    tab.get_by_label("Show all 64 boxes").check()
    drawn(tab)
    badges = tab.evaluate(
        """[...document.querySelectorAll(".badge:not([hidden])")].map(
            badge => ({...badge.getBoundingClientRect().toJSON(), id: +badge.textContent}))"""
    )
    assert sorted(badge["id"] for badge in badges) == sorted(item.id for item in room.instances)
    for a, b in combinations(badges, 2):
        width = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert min(width, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) <= 0
    tab.locator(".badge", has_text="159").click()
    expect(tab.locator(SELECTED)).to_have_text("159")
    expect(tab.locator(SELECTED)).to_be_in_viewport()


def test_the_answer_is_tinted_and_stays_in_sight_from_every_side(show):
    room = small_room()
    cabinet = room.instance(5).box
    tab = show(room, "the cabinet")
    tab.add_style_tag(content="#lines, #badges { visibility: hidden }")
    tab.mouse.move(30, 300)
    tab.mouse.down()
    for turns in range(1, 5):  # nearly level, so a wall or the table stands in the way
        tab.mouse.move(30 + 235 * turns, 190)
        drawn(tab)
        x, y = place_of(tab, cabinet[:3])
        patch = tab.screenshot(clip={"x": x - 8, "y": y - 8, "width": 16, "height": 16})
        red, green, _ = np.array(Image.open(io.BytesIO(patch)).convert("RGB"), float).T
        assert (red > 2 * green).mean() > 0.8, turns


def test_the_walls_near_the_camera_are_cut_away(show):
    room = small_room()
    tab = show(room)
    tab.mouse.move(30, 300)
    tab.mouse.down()
    tab.mouse.move(30 + 470, 230)  # to the far side, and lower
    tab.mouse.up()
    tab.mouse.click(*place_of(tab, room.instance(12).box[:3]))
    expect(tab.locator(SELECTED)).to_have_text("12")


def test_grounding_shows_captions_scores_and_what_was_not_found(show):
    room = replace(small_room(), name=HOSTILE)
    room.rename(5, HOSTILE)
    tab = show(room, "the table", "the piano")
    expect(tab.locator("#answer")).to_contain_text("7 table probability 0.87")
    expect(tab.locator("#objects")).to_contain_text("3 chair 0.80 This is a red chair.")
    tab.locator("#sentences").select_option("the piano")
    expect(tab.locator("#answer")).to_contain_text("Not found: piano.")
    expect(tab.locator("#answer li")).to_have_text("7 table probability 0.87 the nearest candidate")
    expect(tab.locator("#objects b").last).to_have_text(HOSTILE)
    assert tab.title() == HOSTILE and tab.evaluate("window.ran") is None
    expect(tab.locator("#ask")).to_be_hidden()


def test_an_answer_upstairs_shows_its_storey(show):
    room, rise = small_room(), np.array([0, 0, 3.0])
    scan, floor = room.scan, float(room.scan.points[:, 2].min())
    both = {name: np.concatenate([vars(scan)[name]] * 2) for name in ("colors", "normals")}
    scan = replace(scan, points=np.concatenate([scan.points, scan.points + rise]), **both)
    bed = Instance(room.instance(7).box + np.r_[rise, 0, 0, 0], "bed", "bed", id=20)
    room = replace(room, scan=scan, floors=(floor, floor + 3), instances=(*room.instances, bed))
    tab = show(room, "the bed")
    expect(tab.locator(".badge")).to_have_text(["20"])
    tab.mouse.click(*place_of(tab, top_of(room, 20, (-0.4, 0, 0))))
    expect(tab.locator(SELECTED)).to_have_text("20")
    tab.locator("#storey").select_option("Storey 0")
    expect(tab.locator(".badge")).to_have_count(4)


def test_a_question_in_one_tab_leaves_the_other_as_it_was(open_tab, served):
    first, second = open_tab(served), open_tab(served)
    assert first.title() == "study"
    ask(second, "the cabinet")
    drawn(second)
    before = second.locator("body").inner_html()
    ask(first, "the table")
    expect(first.locator("#answer li")).to_have_text("7 table probability 0.87")
    first.locator("#objects button", has_text="red chair").click()
    expect(first.locator(SELECTED)).to_have_text("3")
    assert second.locator("body").inner_html() == before
    first.locator("#sentence").fill("?")
    first.get_by_role("button", name="Find").click()
    expect(first.locator("#answer")).to_contain_text("The sentence has no words.")

    first.locator("#objects button", has_text="red chair").click()
    first.locator("#label").fill("harp")
    first.keyboard.press("Enter")
    expect(first.locator("#status")).to_contain_text("unsaved")
    ask(second, "the harp")
    expect(second.locator("#answer li")).to_contain_text("3 harp")


def test_the_explorer_corrects_saves_and_exports(open_tab, served, tmp_path):
    tab, room = open_tab(served), small_room("y", "mm")
    tab.get_by_role("button", name="Remove the 1 doubtful").click()
    expect(tab.locator("#prune")).to_be_hidden()
    tab.get_by_role("button", name="Add an object").click()
    tab.mouse.click(*place_of(tab, top_of(room, 7, (-0.35, 0.1, 0))))
    expect(tab.locator(SELECTED)).to_have_text("13")
    tab.keyboard.type("vase\n")
    expect(tab.locator("#objects")).to_contain_text("13 vase")
    tab.get_by_label("Size y").fill("-1")
    tab.get_by_role("button", name="Apply").click()
    expect(tab.locator("#status")).to_contain_text("3 positive numbers")
    tab.get_by_label("Size y").fill("250")
    tab.get_by_role("button", name="Apply").click()
    expect(tab.locator("#status")).to_contain_text("unsaved")
    for number, left in ((12, 4), (3, 3)):
        tab.locator(f'#objects [data-id="{number}"]').click()
        tab.get_by_role("button", name="Delete").click()
        expect(tab.locator("#objects li")).to_have_count(left)
    tab.get_by_role("button", name="Undo").click()
    expect(tab.locator("#objects li")).to_have_count(4)
    tab.get_by_role("button", name="Save").click()
    expect(tab.locator("#status")).to_contain_text("Saved as")

    *kept, vase = open_room(tmp_path / "study.room").objects
    assert [item["id"] for item in kept] == [7, 3, 5] and vase["label"] == "vase"
    np.testing.assert_allclose(vase["size"], [500, 250, 500])
    np.testing.assert_allclose(vase["center"], [9650, 1750, -20_100], atol=120)
    with tab.expect_download() as download:
        tab.locator("#export").select_option("csv")
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["label"] for row in rows] == ["table", "chair", "cabinet", "vase"]
