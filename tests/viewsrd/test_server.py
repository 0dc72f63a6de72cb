"""The OpenAI-compatible back end, against servers of our own on loopback."""

import asyncio
import json
import os
import subprocess
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from mmlang3d.viewsrd.srd.questions import sentence_of_reply
from support import free_port

from mmlang3d.apis.loading import build_decoupler
from mmlang3d.language.sentence_cache import open_sentence_cache
from mmlang3d.utils.errors import UserError

KEY = "made-up-key-0123456789"
QUERY = "find the chair that is between the bed and the desk"
GOOD = "The chair is near it."


class Faulty(BaseHTTPRequestHandler):
    """Answers by the server's ``script``: a status, a reply, a whole body, "slow" or "drip"."""

    def do_POST(self):
        server = self.server
        server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        with server.lock:
            step = server.script.pop(0) if server.script else GOOD
            server.keys.append(self.headers["Authorization"])
            server.headers.append(self.headers)
            server.paths.append(self.path)
            server.running += 1
            server.most = max(server.most, server.running)
        time.sleep(3 if step == "slow" else 0.05)
        with server.lock:
            server.running -= 1
        if step == "slow":
            return
        body = {"choices": [{"index": 0, "message": {"role": "assistant", "content": step}}]}
        if isinstance(step, int):
            body = {"error": {"message": f"refused {self.headers['Authorization']}"}}
        if isinstance(step, dict):
            body = step
        self.send_response(step if isinstance(step, int) else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "10")
        self.end_headers()
        for _ in range(30 if step == "drip" else 0):
            self.wfile.write(b"\n")
            time.sleep(0.1)
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("TEST_LLM_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Faulty) as httpd:
        vars(httpd).update(
            script=[], requests=[], keys=[], running=0, most=0, lock=threading.Lock()
        )
        httpd.headers, httpd.paths = [], []
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.fixture
def decouple(tmp_path):
    classifier = SimpleNamespace(
        class_names=SimpleNamespace(names=["chair", "bed", "desk"]),
        classify=lambda sentences: ["chair"] * len(sentences),
    )

    def call(port, queries=(QUERY,), **options):
        llm = {"type": "ServedLanguageModel", "name": "tiny", "key_variable": "TEST_LLM_KEY"}
        llm |= {"base_url": f"http://127.0.0.1:{port}/v1", **options}
        with open_sentence_cache(tmp_path / "cache") as cache:
            return build_decoupler({"type": "RelationDecoupler", "llm": llm})(
                queries, classifier, cache
            )[QUERY]

    return call


def test_rate_limits_server_errors_and_time_outs_are_retried(server, decouple):
    server.script += [429, 500, 503, "slow"]
    assert decouple(server.server_port, timeout=1.5).rewrites == ["the chair is near it"] * 2
    assert server.keys == [f"Bearer {KEY}"] * 16


def test_concurrency_is_bounded(server, decouple):
    decouple(server.server_port, concurrency=3)
    assert 1 < server.most <= 3


def test_empty_replies_are_left_out_and_asked_again(server, decouple, package_log):
    server.script += ["", None, "<think>cut short", " ", "", ""]
    server.script += ["<think>The bed?</think>\nThe chair is by the desk."] * 6
    assert decouple(server.server_port, concurrency=1).rewrites == ["the chair is by the desk"]
    assert "no rewrite for 1 of the 2 anchors" in package_log[-1]
    assert len(decouple(server.server_port).rewrites) == 2 and len(server.keys) == 18


def test_a_failed_run_resumes_without_paying_twice_or_leaking_the_key(
    server, decouple, tmp_path, package_log
):
    server.script += [GOOD] * 4 + [f"Your key is {KEY}", 401]
    with pytest.raises(UserError, match="401") as caught:
        decouple(server.server_port, concurrency=1)
    decouple(server.server_port)
    assert "need 7 calls" in package_log[-1] and len(server.keys) == 13
    assert KEY not in f"{caught.value} {caught.value.__context__} {package_log}"
    assert KEY.encode() not in (tmp_path / "cache").read_bytes()


def test_only_the_named_variable_is_ever_sent(server, decouple, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-service")
    for wrong, message in (
        ({"key_variable": "UNSET_KEY"}, "Set UNSET_KEY"),
        ({"key_variable": KEY}, "not hold the key"),
        ({"base_url": f"http://me:{KEY}@127.0.0.1:{server.server_port}"}, "without credentials"),
    ):
        with pytest.raises(UserError, match=message) as caught:
            decouple(server.server_port, **wrong)
        assert KEY not in str(caught.value)
    decouple(server.server_port, key_variable=None)
    assert set(server.keys) == {"Bearer none"}


CUT = {"choices": [{"finish_reason": "length", "message": {"content": "The chair is close to"}}]}


@pytest.mark.parametrize("reply", [CUT, "Sure! Here is the sentence:"])
def test_a_run_without_usable_replies_fails_and_keeps_none(server, decouple, tmp_path, reply):
    server.script += [reply] * 12
    with pytest.raises(UserError, match=r"2 of the 2 anchors.*max_tokens"):
        decouple(server.server_port)
    with open_sentence_cache(tmp_path / "cache") as cache:
        assert not cache.sentences()
    assert decouple(server.server_port).rewrites == ["the chair is near it"] * 2


def test_a_long_run_of_cut_replies_stops_early(server, decouple):
    server.script += [CUT] * 240
    with pytest.raises(UserError, match="the first 50 prompts"):
        decouple(server.server_port, [f"{QUERY} in room {number}" for number in range(20)])
    assert len(server.requests) < 70


def test_a_refused_sentence_is_named_and_left_whole(server, decouple, package_log):
    server.script += [400, "yes"] * 12
    assert decouple(server.server_port, concurrency=1).rewrites == []
    assert any(f"refused {QUERY!r}" in message for message in package_log)


def test_an_account_that_runs_dry_midway_stops_the_run(server, decouple, tmp_path):
    server.script += [GOOD] * 6 + [400] * 20
    with pytest.raises(UserError, match="400"):
        decouple(server.server_port, concurrency=1)
    with open_sentence_cache(tmp_path / "cache") as cache:
        assert not cache.sentences() and len(server.requests) == 8


def test_a_rate_limit_is_waited_out_for_over_a_minute(server, decouple, monkeypatch):
    async def sleep(seconds):
        pauses.append(seconds)

    pauses = []
    clock = SimpleNamespace(**vars(asyncio) | {"sleep": sleep})
    monkeypatch.setattr("mmlang3d.viewsrd.srd.server.asyncio", clock)
    server.script += [429] * 18
    assert len(decouple(server.server_port, concurrency=1).rewrites) == 2
    assert sum(pauses) > 60


@pytest.mark.parametrize(
    "preamble",
    [
        "Sure!\n",
        "Sure! ",
        "Okay, here's the sentence: ",
        "Of course. Here is how the chair relates to the bed.\n\n1. ",
        "I would be glad to help.\n",
        "**Target:** chair\n**Anchor:** bed\n**Sentence:** ",
    ],
)
def test_a_preamble_is_no_rewrite(preamble):
    reply = f"{preamble}The chair is by the bed.\nDo you need more on the chair and the bed?"
    assert sentence_of_reply(reply, "chair", "bed") == "The chair is by the bed."
    assert sentence_of_reply("Here is a chair by the bed.") == "Here is a chair by the bed."


def test_an_error_under_status_200_is_an_error(server, decouple):
    server.script += [{"error": {"message": "Quota exceeded."}}]
    with pytest.raises(UserError, match="Quota exceeded"):
        decouple(server.server_port)


@pytest.mark.parametrize("content", [[{"type": "text", "text": GOOD}], GOOD + " \ud83d"])
def test_replies_in_parts_or_with_half_an_emoji_are_used(server, decouple, content):
    server.script += [content] * 12
    assert decouple(server.server_port).rewrites == ["the chair is near it"] * 2


def test_the_timeout_bounds_a_reply_that_drips(server, decouple):
    server.script += ["drip"] * 12
    with pytest.raises(UserError, match="no whole reply within 1 s"):
        decouple(server.server_port, timeout=1, retries=0)


def test_parameters_can_be_set_and_removed(server, decouple):
    parameters = {"temperature": None, "max_tokens": None, "max_completion_tokens": 99}
    decouple(server.server_port, parameters=parameters)
    assert server.requests[0].keys() == {"model", "messages", "max_completion_tokens"}


def test_a_real_server(decouple, tmp_path):
    name, port = "HuggingFaceTB/SmolLM2-135M-Instruct", free_port()
    command = [Path(sys.executable).with_name("transformers"), "serve", name, "--dtype", "float32"]
    with (tmp_path / "log").open("w") as log:
        child = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)], stdout=log, stderr=log
        )
    try:
        for _ in range(600):
            assert child.poll() is None, (tmp_path / "log").read_text()
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                break
            except OSError:
                time.sleep(0.5)
        result = decouple(port, name=name, key_variable=None, max_tokens=12, concurrency=1)
    finally:
        child.kill()
        child.wait()
    assert len(result.rewrites) == 2 and all("chair" in text for text in result.rewrites)


@pytest.mark.parametrize("key_variable", ["TEST_LLM_KEY", None])
def test_openais_variables_reach_no_other_server(server, decouple, monkeypatch, key_variable):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: private\nX-Gateway-Key: private")
    decouple(server.server_port, key_variable=key_variable)
    assert set(server.keys) == {f"Bearer {KEY if key_variable else 'none'}"}
    assert not any("private" in str(headers) for headers in server.headers)


@pytest.mark.parametrize("variable", ["http_proxy", "ALL_PROXY"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_server_on_this_machine_is_reached_without_the_proxy(
    server, decouple, monkeypatch, variable, host
):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv(variable, f"http://127.0.0.1:{server.server_port}")
    decouple(None, base_url=f"http://{host}:{server.server_port}/v1")
    assert set(server.paths) == {"/v1/chat/completions"}  # a proxy is sent the whole address
