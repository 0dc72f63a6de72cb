"""Nothing heavy is imported here: the tests of the ops run with torch alone."""

import os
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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Keep the demo's users in one worker, so that it runs once."""
    for item in items if config.pluginmanager.hasplugin("xdist") else ():
        item.add_marker(
            pytest.mark.xdist_group("demo" if "demo" in item.fixturenames else item.path.stem)
        )


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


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
    import logging

    messages, handler = [], logging.Handler()
    handler.emit = lambda record: messages.append(record.getMessage())
    logging.getLogger("mmlang3d").addHandler(handler)
    yield messages
    logging.getLogger("mmlang3d").removeHandler(handler)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The real demo, on very few rooms, in a folder with an awkward name."""
    from mmlang3d.commands.cli import main

    folder = tmp_path_factory.mktemp("demo") / "my runs, 1"
    assert main(["demo", "--work-dir", str(folder), "--train-rooms", "16", "--val-rooms", "3"]) == 0
    return folder


@pytest.fixture(scope="session")
def real_store(real_data, tmp_path_factory):
    """A scan store that holds scene0000_00."""
    from mmlang3d.commands.cli import main

    store = tmp_path_factory.mktemp("store")
    assert main(["create_data", "scannet", str(real_data / "scannet"), "--out", str(store)]) == 0
    return store
