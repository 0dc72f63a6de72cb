"""The explorer's server and session, without a browser."""

from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from small_room import small_room

from mmlang3d.commands.cli import main
from mmlang3d.explorer.room_files import earlier_rooms, save_path_for
from mmlang3d.explorer.server import Explorer
from mmlang3d.explorer.session import Session
from mmlang3d.inventory import open_room
from mmlang3d.utils.errors import UserError


def session_of(room, path):
    return Session(room, lambda text: pytest.fail("nothing is asked"), path)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    session = session_of(small_room(spacing=0.2), tmp_path_factory.mktemp("served") / "a.room")
    explorer = Explorer(session, port=0)
    yield session, urlsplit(explorer.url)
    explorer.stop()


def status_of(address, method, path, body=None, **headers):
    connection = HTTPConnection(address.netloc)
    connection.request(method, path, body, headers)
    status = connection.getresponse().status
    connection.close()
    return status


def test_it_answers_only_its_own_page_with_its_token(served):
    session, address = served
    own, page, path = (
        f"http://{address.netloc}",
        f"/?{address.query}",
        f"/api/delete?{address.query}",
    )
    delete = ("POST", path, '{"id": 7}')
    assert status_of(address, "GET", page) == 200
    assert status_of(address, "GET", page, Host="elsewhere.test") == 403
    assert status_of(address, "GET", f"/web/page.css?{address.query}") == 404
    for query in ("", "?token=", "?token=%C3%A9", f"?{address.query[:-1]}"):
        assert status_of(address, "GET", f"/{query}") == 403
        assert status_of(address, "POST", f"/api/delete{query}", '{"id": 7}', Origin=own) == 403
    for headers in ({}, {"Origin": "null"}, {"Origin": "http://elsewhere.test"}):
        assert status_of(address, *delete, **headers) == 403
    assert status_of(address, *delete, Host="elsewhere.test", Origin="http://elsewhere.test") == 403
    for body in ("{", "[1]", "{}", '{"id": [7]}'):
        assert status_of(address, "POST", path, body, Origin=own) == 400
    assert not session.has_unsaved_corrections
    assert status_of(address, *delete, Origin=own) == 200 and len(session.room.instances) == 3


def test_a_port_in_use_gives_way_and_an_impossible_one_is_an_error(served):
    session, address = served
    second = Explorer(session, port=address.port)
    second.stop()
    assert urlsplit(second.url).port > address.port
    with pytest.raises(UserError, match=r"Cannot listen on .*, port 70000"):
        Explorer(session, port=70_000)


def test_saving_replaces_only_the_file_as_this_session_knows_it(tmp_path):
    def labels(name):
        return [item.label for item in open_room(tmp_path / name).instances[:2]]

    small_room(spacing=0.2).save(path := tmp_path / "a.room")
    session = session_of(open_room(path), path)
    session.respond("edit", {"id": 7, "label": "desk"})
    session.respond("save", {})
    assert labels("a.room") == ["desk", "chair"] and not session.has_unsaved_corrections

    elsewhere = open_room(path)
    elsewhere.rename(3, "stool")
    elsewhere.save(path)
    session.respond("edit", {"id": 7, "label": "bench"})
    assert "a-2.room" in session.respond("save", {})["state"]["status"]
    session.respond("edit", {"id": 7, "label": "altar"})
    assert labels(session.rescue()) == ["altar", "chair"]
    assert labels("a.room") == ["desk", "stool"] and labels("a-2.room") == ["bench", "chair"]


def test_a_save_path_that_cannot_be_written_is_refused_at_the_start(tmp_path, capsys):
    small_room(spacing=0.2).save(path := tmp_path / "a.room")
    assert main(["explore", str(path), "--save", str(path / "b.room")]) == 1
    assert "b.room cannot be written" in capsys.readouterr().err


def test_corrections_go_to_another_folder_if_theirs_is_gone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = session_of(
        small_room(spacing=0.2), save_path_for(Path("a.ply"), Path("drive/a.room"))
    )
    session.respond("edit", {"id": 7, "label": "desk"})
    Path("drive").touch()
    assert session.rescue() == Path("a.room") and open_room("a.room").instance(7).label == "desk"


def test_only_rooms_of_the_same_points_are_earlier_work(tmp_path):
    own, other = small_room(spacing=0.2), small_room(spacing=0.3)
    for name, room in {"scan": own, "a": other, "a-2": own, "a-b-3": own}.items():
        room.save(tmp_path / f"{name}.room")
    (tmp_path / "a-4.room").write_text("not a room")
    found = earlier_rooms(tmp_path / "scan.room", tmp_path / "a.room")
    assert [room.path.name for room in found] == ["a-2.room"]
