"""Nothing heavy is imported here: the tests of the ops run with torch alone."""

import logging
import os
from contextlib import suppress
from pathlib import Path

import pytest
import torch

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # must be set before the kernels are imported

try:
    from hypothesis import settings
except ImportError:  # the tests of the ops do without it
    pass
else:
    settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None)
    settings.load_profile("quick")


_SLOW_FIXTURES = {"demo_rooms", "real_data"}
# These start first, so that no worker is left with one of them while the other is idle.
_LONGEST_FILES = {"test_fine_tuning.py", "test_ablate.py", "test_grounder.py", "test_server.py"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in _LONGEST_FILES)
    for item in items:
        if _SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    with suppress(ImportError):  # the tests of the ops do without it
        import numpy as np

        np.random.seed(0)


@pytest.fixture(autouse=True)
def _plain_loggers():
    """A tool sets up logging for its whole process, also one that a wider fixture has run."""
    package, ops = logging.getLogger("mmlang3d"), logging.getLogger("mmlang3d.ops")
    package.handlers, package.propagate = [], True
    package.setLevel(logging.INFO)
    ops.setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("MMLANG3D_TEST_DATA")
    if not folder:
        pytest.skip("needs real data: set MMLANG3D_TEST_DATA")
    assert Path(folder, "scannet").is_dir(), f"MMLANG3D_TEST_DATA={folder} has no scannet folder"
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def rooms(tmp_path_factory):
    """A data root of generated rooms: four to train on, three to score and one unlabelled."""
    from mmlang3d.commands.cli import main

    root = tmp_path_factory.mktemp("rooms")
    counts = ["--train", "4", "--val", "3", "--test", "1", "--workers", "1"]
    assert main(["create_data", "rooms", str(root), *counts]) == 0
    return root


@pytest.fixture
def package_log():
    """The messages that the package logs during the test."""
    messages, handler = [], logging.Handler()
    handler.emit = lambda record: messages.append(record.getMessage())
    logging.getLogger("mmlang3d").addHandler(handler)
    yield messages
    logging.getLogger("mmlang3d").removeHandler(handler)


def _once(folder, step, *arguments):
    """Run one step of `demo --from-scratch`, unless another test worker has."""
    from filelock import FileLock

    from mmlang3d.commands.jobs import demo

    with FileLock(folder / f"{step}.lock"):
        if not (folder / f"{step}.done").exists():
            getattr(demo, step)(folder, *arguments)
            (folder / f"{step}.done").touch()
    return folder


@pytest.fixture(scope="session")
def demo_rooms(tmp_path_factory):
    """The demo's folder, under an awkward name, with very few rooms in ``data``."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "my runs, 1"
    folder.mkdir(exist_ok=True)
    return _once(folder, "generate_rooms", 16, 3, 0)


@pytest.fixture(scope="session")
def cac_run(demo_rooms):
    """That folder, once CAC has trained in it."""
    return _once(demo_rooms, "train_captioner", 0)


@pytest.fixture(scope="session")
def viewsrd_run(demo_rooms):
    """That folder, once ViewSRD has trained in it."""
    return _once(demo_rooms, "train_grounder", 0, 16)


@pytest.fixture(scope="session")
def both_runs(cac_run, viewsrd_run):
    return cac_run


@pytest.fixture(scope="session")
def parity(real_data):
    """The numbers that the baselines' own code gives under generated weights."""
    return real_data.parent / "parity"


@pytest.fixture(scope="session")
def real_store(real_data, tmp_path_factory):
    """A scan store that holds scene0000_00."""
    from mmlang3d.commands.cli import main

    store = tmp_path_factory.mktemp("store")
    assert main(["create_data", "scannet", str(real_data / "scannet"), "--out", str(store)]) == 0
    return store


@pytest.fixture(scope="session")
def cases(real_data):
    """Small files that were once misread."""
    return real_data.parent / "cases"
