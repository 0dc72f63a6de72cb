"""The explorer's server and session, without a browser."""

import json
import re
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from small_room import small_room

from mmlang3d.inventory import open_room
from mmlang3d.utils.errors import UserError
from mmlang3d.visualization.explorer import Explorer
from mmlang3d.visualization.session import Session


def session_of(room, path=None):
    session = Session(room, lambda text: pytest.fail("nothing is asked"), path)
    name = re.search(rb'"session": "(\w+)"', session.html())[1].decode()
    return session, {"session": name}


@pytest.fixture(scope="module")
def served():
    session, key = session_of(small_room(spacing=0.2))
    explorer = Explorer(session, port=0)
    yield session, key, urlsplit(explorer.url)
    explorer.stop()


def status_of(address, method, path, body=None, **headers):
    connection = HTTPConnection(address.netloc)
    connection.request(method, path, body, headers)
    status = connection.getresponse().status
    connection.close()
    return status


def test_it_answers_only_its_own_page(served):
    session, key, address = served
    delete, own = ("POST", "/api/delete", json.dumps(key | {"id": 7})), address.geturl()
    assert status_of(address, "GET", "/") == 200
    assert status_of(address, "GET", "/", Host="elsewhere.test") == 403
    assert status_of(address, "GET", "/web/page.css") == 404
    for headers in ({}, {"Origin": "null"}, {"Origin": "http://elsewhere.test"}):
        assert status_of(address, *delete, **headers) == 403
    assert status_of(address, *delete, Host="elsewhere.test", Origin="http://elsewhere.test") == 403
    for body in ("{", "[1]", '{"id": 7}', json.dumps(key | {"id": [7]})):
        assert status_of(address, "POST", "/api/delete", body, Origin=own) == 400
    assert not session.has_unsaved_corrections
    assert status_of(address, *delete, Origin=own) == 200 and len(session.room.instances) == 3


def test_a_port_in_use_gives_way_and_an_impossible_one_is_an_error(served):
    session, _, address = served
    second = Explorer(session, port=address.port)
    second.stop()
    assert urlsplit(second.url).port > address.port
    with pytest.raises(UserError, match=r"Cannot listen on .*, port 70000"):
        Explorer(session, port=70_000)


def test_saving_replaces_only_the_file_as_this_session_knows_it(tmp_path):
    def labels(name):
        return [item.label for item in open_room(tmp_path / name).instances[:2]]

    small_room(spacing=0.2).save(path := tmp_path / "a.room")
    session, key = session_of(open_room(path))
    session.respond("rename", key | {"id": 7, "label": "desk"})
    session.respond("save", key)
    assert labels("a.room") == ["desk", "chair"] and not session.has_unsaved_corrections

    elsewhere = open_room(path)
    elsewhere.rename(3, "stool")
    elsewhere.save(path)
    session.respond("rename", key | {"id": 7, "label": "bench"})
    assert "a-2.room" in session.respond("save", key)["state"]["status"]
    session.respond("rename", key | {"id": 7, "label": "altar"})
    assert labels(session.rescue()) == ["altar", "chair"]
    assert labels("a.room") == ["desk", "stool"] and labels("a-2.room") == ["bench", "chair"]
