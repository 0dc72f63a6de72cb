"""The OpenAI-compatible back end, against servers of our own on loopback."""

import json
import subprocess
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import free_port

from mmlang3d.apis.loading import build_decoupler, load_classifier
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
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.fixture
def decouple(viewsrd_run, tmp_path):
    classifier = load_classifier(viewsrd_run / "viewsrd/classifier")

    def call(port, **options):
        llm = {"type": "ServedLanguageModel", "name": "tiny", "key_variable": "TEST_LLM_KEY"}
        llm |= {"base_url": f"http://127.0.0.1:{port}/v1", **options}
        with open_sentence_cache(tmp_path / "cache") as cache:
            return build_decoupler({"type": "RelationDecoupler", "llm": llm})(
                [QUERY], classifier, cache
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
    assert "6 replies were empty" in package_log[-1]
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


def test_a_cut_reply_is_never_kept(server, decouple):
    cut = {
        "choices": [{"finish_reason": "length", "message": {"content": "The chair is close to"}}]
    }
    server.script += [cut] * 12
    assert decouple(server.server_port).rewrites == []
    assert decouple(server.server_port).rewrites == ["the chair is near it"] * 2


def test_a_refused_sentence_is_named_and_left_whole(server, decouple, package_log):
    server.script += [400] * 12
    assert decouple(server.server_port).rewrites == []
    assert any(f"refused {QUERY!r}" in message for message in package_log)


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
