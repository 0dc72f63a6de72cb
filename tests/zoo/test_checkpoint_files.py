"""Checkpoints from strangers, from the web, and from an earlier run."""

import io
import os
import pickle
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import torch
from support import config_path, epochs, run

from mmlang3d.apis import load_model
from mmlang3d.commands.cli import main
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.zoo import index, named
from mmlang3d.zoo.checkpoints import find_checkpoint, read_checkpoint
from mmlang3d.zoo.download import downloaded

PLAIN = {"meta": {"a": (1, b"b", None)}, "state_dict": {"w": torch.ones(2, dtype=torch.half)}}


@pytest.fixture
def old_torch(monkeypatch):
    """Whose own safe loader must not be relied on."""
    load = torch.load

    def load_with_ours(*arguments, weights_only, **options):
        assert not weights_only
        return load(*arguments, weights_only=False, **options)

    monkeypatch.setattr(torch, "__version__", "2.1.2")
    monkeypatch.setattr(torch, "load", load_with_ours)


@pytest.mark.parametrize("as_zip", [True, False])
def test_old_torch_reads_plain_data(tmp_path, old_torch, as_zip):
    torch.save(PLAIN, tmp_path / "a.pth", _use_new_zipfile_serialization=as_zip)
    content = read_checkpoint(tmp_path / "a.pth")
    assert content["meta"] == PLAIN["meta"] and content["state_dict"]["w"].tolist() == [1, 1]
    assert read_checkpoint(find_checkpoint(index.STARTER_GROUNDER))["state_dict"]


@pytest.mark.parametrize("form", ["zip", "pickles", "tar"])
def test_old_torch_runs_no_code(tmp_path, old_torch, form):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    path, content = tmp_path / "a.pth", pickle.dumps(MakesFolder())
    torch.save({"meta": MakesFolder()}, path, _use_new_zipfile_serialization=form == "zip")
    if form == "tar":  # torch's oldest kind of file
        with tarfile.open(path, "w", format=tarfile.PAX_FORMAT) as archive:
            (member := tarfile.TarInfo("storages")).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    with pytest.raises(DataError, match="could run code"):
        read_checkpoint(path)
    assert not (tmp_path / "made").exists()


@pytest.fixture
def web(tmp_path, monkeypatch):
    """A server of one checkpoint, which sends only ``kept`` bytes of it."""
    torch.save(PLAIN, whole := io.BytesIO())
    site = SimpleNamespace(kept=None, says_length=True, requests=0, content=whole.getvalue())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests += 1
            self.send_response(200)
            if site.says_length:
                self.send_header("Content-Length", len(site.content))
            self.end_headers()
            self.wfile.write(site.content[: site.kept])

    monkeypatch.setenv("MMLANG3D_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        site.url = f"http://127.0.0.1:{server.server_port}/a.pth"
        yield site
        server.shutdown()


@pytest.mark.parametrize("says_length", [True, False])
def test_a_cut_download_is_not_kept(web, tmp_path, says_length):
    web.kept, web.says_length = 300, says_length
    with pytest.raises(UserError, match="ended after 300" if says_length else "truncated"):
        find_checkpoint(web.url)
    assert not list(tmp_path.rglob("*.pth"))
    web.kept = None
    assert find_checkpoint(web.url).read_bytes() == web.content


def test_a_cut_file_in_the_cache_is_fetched_again(web):
    os.truncate(find_checkpoint(web.url), 300)
    assert find_checkpoint(web.url).read_bytes() == web.content


def test_a_download_with_another_hash_is_refused(web):
    with pytest.raises(DataError, match="SHA-256"):
        downloaded(web.url, "0" * 64)


def test_of_several_ranks_one_fetches_and_converts(web, monkeypatch):
    def convert(original, out, words):
        conversions.append(out.write_bytes(original.read_bytes()))

    conversions = []
    monkeypatch.setattr("mmlang3d.cac.importer.import_vote2cap", convert)
    monkeypatch.setitem(
        index.ENTRIES, "baseline", index.Entry("detection", "", "", "", "", web.url)
    )
    with ThreadPoolExecutor(4) as pool:
        (path,) = set(pool.map(named.named_checkpoint, ["baseline"] * 4))
    assert path.read_bytes() == web.content and web.requests == len(conversions) == 1


def pack(source, out):
    return main(
        ["zoo", "pack", str(config_path("starter-viewsrd")), str(source), "--out", str(out)]
    )


def test_packing_into_safetensors_keeps_the_model(tmp_path):
    out = tmp_path / "a.safetensors"
    assert pack(index.STARTER_GROUNDER, out) == pack(index.STARTER_GROUNDER, out) == 0
    packed, shipped = load_model(out), load_model(index.STARTER_GROUNDER)
    assert packed.classes == shipped.classes and packed.pipeline
    torch.testing.assert_close(packed.model.state_dict(), shipped.model.state_dict())


@pytest.mark.parametrize("content", [PLAIN, {"meta": {"mmlang3d_format": 1, "epoch": 3}}])
def test_packing_replaces_neither_its_input_nor_another_checkpoint(tmp_path, capsys, content):
    torch.save(content, path := tmp_path / "epoch_3.pth")
    before = path.read_bytes()
    assert pack(tmp_path, path) == 1 and "would be overwritten" in capsys.readouterr().err
    assert pack(index.STARTER_GROUNDER, path) == 1 and "is not a packed" in capsys.readouterr().err
    assert path.read_bytes() == before


@pytest.mark.slow
def test_a_work_folder_stands_for_its_latest_run(rooms, tmp_path):
    earlier = ("best_mAP_epoch_9.pth", "epoch_1.pth", "epoch_9.pth", "metrics.json")
    for name in earlier:
        (tmp_path / name).write_text("of an earlier run")
    options = {"train_dataloader.dataset.indices": 1}
    assert run("train", "cac-small_detection", rooms, tmp_path, **epochs(1), **options) == 0
    assert find_checkpoint(tmp_path) == tmp_path / "epoch_1.pth"
    assert (
        run("train", "cac-small_detection", rooms, tmp_path, "--resume", **epochs(2), **options)
        == 0
    )
    (aside,) = tmp_path.glob("before_*")
    assert {p.name: p.read_text() for p in aside.iterdir()} == dict.fromkeys(
        earlier, "of an earlier run"
    )
