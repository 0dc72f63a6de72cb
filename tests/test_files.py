"""What every writer gets from ``atomic_path``."""

import os
import stat

import pytest

from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import atomic_path, check_writable, write_json


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_link_and_its_permissions(tmp_path, mode):
    (real := tmp_path / "real").write_text("old")
    real.chmod(mode)
    os.utime(real, (0, 0))
    (link := tmp_path / "link").symlink_to("real")
    with atomic_path(link) as scratch:
        scratch.write_text("new")
        assert mode_of(scratch) == 0o600
    assert link.is_symlink() and real.read_text() == "new"
    assert mode_of(real) == mode and real.stat().st_mtime > 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "real"]


def test_a_new_file_gets_the_usual_permissions_under_any_name(tmp_path):
    (tmp_path / "plain").touch()
    write_json(path := tmp_path / ("n" * 250), 1)
    assert mode_of(path) == mode_of(tmp_path / "plain")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
def test_a_file_that_root_replaces_keeps_its_owner(tmp_path):
    write_json(path := tmp_path / "a.json", 1)
    os.chown(path, 1234, 5678)
    write_json(path, 2)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
def test_a_read_only_file_is_not_replaced(tmp_path):
    write_json(path := tmp_path / "a.json", 1)
    path.chmod(0o444)
    with pytest.raises(PermissionError):
        write_json(path, 2)
    assert path.read_text() == "1\n"


def test_a_path_that_cannot_be_written_is_known_beforehand(tmp_path):
    (tmp_path / "file").touch()
    os.mkfifo(tmp_path / "pipe")
    check_writable(tmp_path / "new/folder/a.room")
    for name in ("file/a.room", "pipe", "."):
        with pytest.raises(UserError, match=r"cannot be written|not a file"):
            check_writable(tmp_path / name)
    assert len(list(tmp_path.iterdir())) == 2
