"""The explorer's questions and corrections, in a real browser."""

import csv
import re
import threading
from dataclasses import replace

import numpy as np
import pytest
from page_driver import SELECTED, answer_by_label, ask, drawn, place_of, top_of
from playwright.sync_api import expect
from small_room import small_room

from mmlang3d.commands.cli import main
from mmlang3d.explorer.server import Explorer
from mmlang3d.explorer.session import Session
from mmlang3d.inventory import EditableRoom, open_room
from mmlang3d.io.formats.ply import write_ply

pytestmark = pytest.mark.slow


@pytest.fixture
def room():
    room = small_room("y", "mm", spacing=0.1)
    room.instances += (replace(room.instance(5), id=1, label="box", score=0.2),)
    return room


@pytest.fixture
def served(room, tmp_path):
    session = Session(room, lambda text: answer_by_label(room, text), tmp_path / "study.room")
    explorer = Explorer(session, port=0)
    yield explorer.url
    explorer.stop()


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def row_of(tab, object_id):
    return tab.locator(f'#objects [data-id="{object_id}"]')


def rename(tab, object_id, label):
    row_of(tab, object_id).click()
    tab.locator("#label").fill(label)
    press(tab, "Rename")
    expect(row_of(tab, object_id).locator("b")).to_have_text(label)


def save(tab):
    press(tab, "Save")
    expect(tab.locator("#status")).to_contain_text("Saved as")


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
    press(first, "Find")
    expect(first.locator("#answer")).to_contain_text("The sentence has no words.")

    first.locator("#objects button", has_text="red chair").click()
    first.locator("#label").fill("harp")
    first.keyboard.press("Enter")
    expect(first.locator("#status")).to_contain_text("unsaved")
    ask(second, "the harp")
    expect(second.locator("#answer li")).to_contain_text("3 harp")


def test_the_explorer_corrects_saves_and_exports(open_tab, served, tmp_path):
    tab, room = open_tab(served), small_room("y", "mm")
    press(tab, "Remove the 1 of low confidence")
    expect(tab.locator("#prune")).to_be_disabled()
    press(tab, "Add an object")
    tab.mouse.click(*place_of(tab, top_of(room, 7, (-0.35, 0.1, 0))))
    expect(tab.locator(SELECTED)).to_have_text("13")
    tab.keyboard.type("vase\n")
    expect(tab.locator("#objects")).to_contain_text("13 vase")
    tab.get_by_label("Size y").fill("-1")
    press(tab, "Apply")
    expect(tab.locator("#status")).to_contain_text("3 positive numbers")
    tab.get_by_label("Size y").fill("250")
    press(tab, "Apply")
    expect(tab.locator("#status")).to_contain_text("unsaved")
    for number, left in ((12, 4), (3, 3)):
        tab.locator(f'#objects [data-id="{number}"]').click()
        press(tab, "Delete")
        expect(tab.locator("#objects li")).to_have_count(left)
    press(tab, "Undo")
    expect(tab.locator("#objects li")).to_have_count(4)
    press(tab, "Save")
    expect(tab.locator("#status")).to_contain_text("Saved as")

    *kept, vase = open_room(tmp_path / "study.room").objects
    assert [item["id"] for item in kept] == [7, 3, 5] and vase["label"] == "vase"
    np.testing.assert_allclose(vase["size"], [500, 250, 500])
    np.testing.assert_allclose(vase["center"], [9650, 1750, -20_100], atol=120)
    with tab.expect_download() as download:
        press(tab, "Export")
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["label"] for row in rows] == ["table", "chair", "cabinet", "vase"]


def test_whatever_is_pressed_next_keeps_all_that_was_typed(open_tab, served, room, tmp_path):
    tab = open_tab(served)
    steps = {
        "desk": lambda: press(tab, "Apply"),
        "bench": lambda: press(tab, "Rename"),
        "altar": lambda: row_of(tab, 3).click(),
        "piano": lambda: save(tab),
    }
    for height, (label, step) in enumerate(steps.items(), 600):
        row_of(tab, 7).click()
        tab.locator("#box").evaluate("box => box.open = true")
        tab.locator("#label").fill(label)
        tab.get_by_label("Size y").fill(str(height))
        step()
        expect(row_of(tab, 7).locator("b")).to_have_text(label)
        assert room.objects[0]["size"] == pytest.approx([1200, height, 800])
    assert open_room(tmp_path / "study.room").objects[0] == room.objects[0]


def test_typing_outlives_another_tabs_correction_and_a_refusal(open_tab, served, tmp_path):
    first, second = open_tab(served), open_tab(served)
    row_of(first, 7).click()
    first.locator("#label").fill("half a lab")
    rename(second, 3, "harp")
    first.evaluate("dispatchEvent(new Event('focus'))")
    expect(row_of(first, 3)).to_contain_text("harp")
    expect(first.locator("#label")).to_have_value("half a lab")

    first.get_by_text("Move or resize it").click()
    first.get_by_label("Size y").fill("-1")
    press(first, "Save")
    expect(first.locator("#status")).to_contain_text("3 positive numbers")
    assert not (tmp_path / "study.room").exists()
    first.get_by_label("Size y").fill("700")
    save(first)
    assert open_room(tmp_path / "study.room").instance(7).label == "half a lab"


def test_escape_cancels_adding_and_typing(open_tab, served, room):
    tab = open_tab(served)
    press(tab, "Add an object")
    tab.keyboard.press("Escape")
    tab.mouse.click(*place_of(tab, top_of(room, 7, (-0.35, 0.1, 0))))
    expect(tab.locator(SELECTED)).to_have_text("7")
    tab.locator("#label").fill("never mind")
    tab.keyboard.press("Escape")
    save(tab)
    assert not room.is_corrected


def test_undo_says_what_it_undid_and_has_no_empty_step(open_tab, served):
    first, second = open_tab(served), open_tab(served)
    first.locator("#prune").dblclick()
    rename(first, 7, "desk")
    press(first, "Rename")
    row_of(second, 3).click()
    press(second, "Delete")
    expect(row_of(second, 3)).to_have_count(0)
    for words in ("deleting 3 chair", "renaming 7 table to desk", "removing the 1 of low"):
        press(first, "Undo")
        expect(first.locator("#status")).to_contain_text(f"Undone: {words}")
    expect(first.locator("#undo")).to_be_disabled()


def test_one_click_takes_a_next_guess(open_tab, served, room):
    tab = open_tab(served)
    row_of(tab, 3).click()
    press(tab, "stool 0.20")
    expect(row_of(tab, 3).locator("b")).to_have_text("stool")
    expect(tab.locator("#label")).to_have_value("stool")
    assert room.instance(3).label_score == 1


def test_every_match_comes_into_sight_whatever_the_sentence(open_tab, served, room):
    tab = open_tab(served)
    tab.mouse.move(200, 200)
    for _ in range(8):
        tab.mouse.wheel(0, -200)
    tab.wait_for_function("viewer.camera.distance < 1.5")
    ask(tab, "each chair " + "that I would very much like to find, " * 100 + "on the moon")
    expect(tab.locator("#answer p")).to_contain_text(
        re.compile("2 matches.* not hold: on the moon")
    )
    view = tab.locator("#view").bounding_box()
    for number in (3, 12):
        x, y = place_of(tab, room.instance(number).box[:3])
        assert 0 < x < view["width"] and 0 < y < view["height"]
        expect(tab.locator(f'#answer [data-id="{number}"]')).to_be_in_viewport(ratio=1)


def test_choosing_a_form_by_keyboard_downloads_nothing(open_tab, served):
    tab, names = open_tab(served), []
    tab.on("download", lambda download: names.append(download.suggested_filename))
    tab.locator("#export").focus()
    for _ in range(2):
        tab.keyboard.press("ArrowDown")
    with tab.expect_download():
        press(tab, "Export")
    assert names == ["study-objects.glb"]


def test_the_fields_name_their_axis_and_unit(open_tab, served):
    tab = open_tab(served)
    row_of(tab, 7).click()
    tab.get_by_text("Move or resize it").click()
    expect(tab.locator("#resize")).to_have_text("x y (height) z Centre, mm Size, mm Yaw, ° Apply")


def test_a_slow_save_shows_progress_in_place_of_the_last_error(open_tab, served, monkeypatch):
    tab, may_end, write = open_tab(served), threading.Event(), EditableRoom.save
    monkeypatch.setattr(EditableRoom, "save", lambda *given: may_end.wait(60) and write(*given))
    row_of(tab, 7).click()
    tab.locator("#label").fill(" ")
    tab.keyboard.press("Enter")
    expect(tab.locator("#status.error")).to_contain_text("some text")
    tab.keyboard.press("Escape")
    press(tab, "Save")
    expect(tab.locator("#status:not(.error)")).to_have_text("Saving...")
    may_end.set()
    expect(tab.locator("#status")).to_contain_text("Saved as")


def test_without_the_token_a_browser_sees_nothing(open_tab, served):
    for address in (served.partition("?")[0], served[:-1]):
        expect(open_tab(address).locator("body")).to_contain_text("Open the whole address")


def test_the_same_command_goes_on_with_the_last_runs_corrections(
    open_tab, room, tmp_path, monkeypatch, capsys
):
    """Through the command, with the real grounder and detector."""

    def explore(act):
        def browse(address):
            printed.append(capsys.readouterr().out)
            url = re.search(r"Open (\S+)\.", printed[-1])[1]
            assert url.partition("token=")[2] not in address
            tab = open_tab(url)
            tab.goto(address)
            expect(tab).to_have_url(url)
            act(tab)
            raise KeyboardInterrupt

        monkeypatch.setattr("webbrowser.open", browse)
        assert main(["explore", "study.ply", "--port", "0", "--up", "y", "--units", "mm"]) == 0

    def correct_and_save_one(tab):
        expect(tab.locator("#notice")).to_contain_text("Going on with study.room")
        ask(tab, "the piano")
        expect(tab.locator("#answer li").first).to_contain_text("0 piano")
        rename(tab, 0, "harp")
        save(tab)
        rename(tab, 0, "organ")

    printed = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    write_ply(tmp_path / "study.ply", room.source.points, room.source.colors)
    explore(lambda tab: rename(tab, 0, "piano"))
    explore(correct_and_save_one)
    explore(lambda tab: expect(row_of(tab, 0)).to_contain_text("harp"))
    assert "study-2.room is another saved room of this scan" in printed[-1]
    assert open_room("study-2.room").instance(0).label == "organ"
