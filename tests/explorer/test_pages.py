"""scene.html, in a real browser."""

import io
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import trimesh
from page_driver import SELECTED, answer_by_label, drawn, pixels, place_of, top_of
from PIL import Image
from playwright.sync_api import expect
from small_room import small_room

from mmlang3d.explorer.pictures import picture_of
from mmlang3d.structures.cloud import Cloud
from mmlang3d.structures.room import Instance
from mmlang3d.visualization.cutaway import TOWARDS_VIEWER
from mmlang3d.visualization.page import save_html

pytestmark = pytest.mark.slow
HOSTILE = "a </script><script>window.ran=1</script> &amp; <b>$x_$</b>"


@pytest.fixture
def show(open_tab, tmp_path):
    def shown(room, *sentences, **changes):
        answers = [answer_by_label(room, sentence) | changes for sentence in sentences]
        save_html(picture_of(room, answers), tmp_path / "scene.html")
        return open_tab((tmp_path / "scene.html").as_uri())

    return shown


def as_mesh(room):
    boxes = [item.box for item in room.instances]
    parts = [trimesh.creation.box(box[3:]).apply_translation(box[:3]) for box in boxes]
    mesh = trimesh.util.concatenate(parts)
    return replace(room, mesh=Cloud(np.array(mesh.vertices), triangles=np.array(mesh.faces)))


@pytest.mark.parametrize("form", [lambda room: room, as_mesh], ids=["points", "mesh"])
def test_the_pointer_means_the_furniture_and_then_a_box_that_has_no_surface_in_sight(show, form):
    room = form(small_room())
    on_table = top_of(room, 7, (-0.35, 0.1, 0))
    floating = Instance(np.r_[on_table + 0.9 * TOWARDS_VIEWER, 0.7, 0.7, 0.7], "lamp", "lamp", id=1)
    room.instances += (floating,)
    tab = show(room)
    tab.mouse.move(*place_of(tab, on_table))
    expect(tab.locator("#tip")).to_have_text(
        "7: This is a brown table. It is next to a chair. (0.90) 1: lamp (1.00)"
    )
    for number in ("7", "1"):
        tab.mouse.click(*place_of(tab, on_table))
        expect(tab.locator(SELECTED)).to_have_text(number)
    tab.mouse.click(*place_of(tab, top_of(room, 7, (1.2, -0.9, -0.75))))  # the floor
    expect(tab.locator(SELECTED)).to_have_count(0)


def test_a_box_on_a_wall_that_is_cut_away_has_its_caption(show):
    room = small_room()
    number = room.add("picture", [12, 19, 2.6], [0.1, 0.6, 0.5])
    tab = show(room)
    tab.mouse.move(*place_of(tab, room.instance(number).box[:3]))
    expect(tab.locator("#tip")).to_contain_text(f"{number}: This is a picture.")


def test_an_answer_changes_nothing_of_the_room_but_its_own_pixels(show):
    """This shelf stands against a far wall, in which no hole may open."""
    room = small_room(spacing=0.04)
    room.add("shelf", [9.5, 21.4, 2.4], [1.2, 0.3, 0.5])
    plain, answered = pixels(show(room)), pixels(show(room, "all the shelf"))
    red, green, _ = answered[np.abs(answered - plain).max(2) > 30].T
    assert len(red) > 500 and (red > 1.5 * green).mean() > 0.98


def test_an_anchor_does_not_hide_the_answer(show):
    room = small_room(spacing=0.04)
    table = room.instance(7)
    below = np.flatnonzero(np.abs(room.given_points - table.box[:3] + [0, 0, 0.35]).max(1) < 0.2)
    box = np.r_[room.given_points[below].mean(0), 0.4, 0.4, 0.1]
    table = replace(table, own_points=np.setdiff1d(table.own_points, below))
    room.instances = (table, Instance(box, "mat", "mat", id=1, own_points=below))
    tab = show(room, "the mat", anchors=[{"id": 7, "score": 1.0, "mention": "table"}])
    x, y = map(round, place_of(tab, box[:3]))
    red, _, blue = pixels(tab)[y - 5 : y + 5, x - 5 : x + 5].T
    assert (red > 1.5 * blue).mean() > 0.8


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


def test_badges_of_close_objects_stay_apart_and_those_of_low_confidence_wait(show):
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
    for side in range(1, 5):  # nearly level, so a wall or the table stands in the way
        tab.mouse.move(30 + 235 * side, 190)
        drawn(tab)
        x, y = place_of(tab, cabinet[:3])
        spot = tab.screenshot(clip={"x": x - 8, "y": y - 8, "width": 16, "height": 16})
        red, green, _ = np.array(Image.open(io.BytesIO(spot)).convert("RGB"), float).T
        assert (red > 2 * green).mean() > 0.8, side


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
    expect(tab.locator('#objects [data-id="3"]')).to_contain_text("Label: chair 0.80, stool 0.20")
    expect(tab.locator('#objects [data-id="5"]')).not_to_contain_text("Label:")
    tab.locator("#sentences").select_option("the piano")
    expect(tab.locator("#answer")).to_contain_text("Not found: piano.")
    expect(tab.locator("#answer li")).to_have_text("7 table probability 0.87 the nearest candidate")
    expect(tab.locator("#objects b").last).to_have_text(HOSTILE)
    assert tab.title() == HOSTILE and tab.evaluate("window.ran") is None
    expect(tab.locator("#ask")).to_have_count(0)


def test_an_answer_upstairs_shows_its_storey_and_each_row_says_its_own(show):
    room, rise = small_room(), np.array([0, 0, 3.0])
    scan, floor = room.scan, float(room.scan.points[:, 2].min())
    both = {name: np.concatenate([vars(scan)[name]] * 2) for name in ("colors", "normals")}
    scan = replace(scan, points=np.concatenate([scan.points, scan.points + rise]), **both)
    bed = Instance(room.instance(7).box + np.r_[rise, 0, 0, 0], "bed", "bed", id=20)
    room = replace(room, scan=scan, floors=(floor, floor + 3), instances=(*room.instances, bed))
    tab = show(room, "the bed", matches=[20, 3])
    expect(tab.locator("#answer small")).to_have_text(["on storey 1", "on storey 0"])
    expect(tab.locator(".badge")).to_have_text(["20"])
    tab.mouse.click(*place_of(tab, top_of(room, 20, (-0.4, 0, 0))))
    expect(tab.locator(SELECTED)).to_have_text("20")
    tab.locator("#storey").select_option("Storey 0")
    expect(tab.locator(".badge")).to_have_count(4)
