import pytest

from mmlang3d.apis.output_folder import PICTURE_FILES, RESULT_FILE, OutputFolder
from mmlang3d.utils.errors import UserError

ALL = (RESULT_FILE, *PICTURE_FILES)


def write(root, subfolders=("",), names=ALL, inputs=(), text="first", failing=()):
    output = OutputFolder(root, subfolders, names, inputs)
    for subfolder in (name for name in subfolders if name not in failing):
        with output.writing(subfolder, {"job": text}) as folder:
            for name in names:
                (folder / name).write_text(text)
    output.drop_outdated(text, failing)


def contents(root):
    files = (path for path in root.rglob("[!.]*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_text() for path in files}


def test_a_run_replaces_the_whole_of_the_last_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path)
    write(tmp_path, names=[RESULT_FILE], text="second")
    assert contents(tmp_path) == {"notes.txt": "mine", RESULT_FILE: "second"}


def test_a_scan_that_now_fails_keeps_no_old_result(tmp_path):
    write(tmp_path, "ab", [RESULT_FILE])
    write(tmp_path, "ab", [RESULT_FILE], text="second", failing="b")
    assert contents(tmp_path) == {"a/result.json": "second"}


def test_a_run_that_fails_takes_nothing_away(tmp_path):
    write(tmp_path)
    with pytest.raises(OSError), OutputFolder(tmp_path, [""], ALL, []).writing("", {}) as folder:
        (folder / RESULT_FILE).write_text("second")
        raise OSError("the disk is full")
    assert contents(tmp_path) == dict.fromkeys(ALL, "first")


def test_a_result_keeps_its_link_and_its_permissions(tmp_path):
    write(out := tmp_path / "out")
    (out / RESULT_FILE).rename(real := tmp_path / "elsewhere.json")
    (out / RESULT_FILE).symlink_to(real)
    real.chmod(0o600)
    write(out, text="second")
    assert real.read_text() == "second" and real.stat().st_mode & 0o777 == 0o600


def test_a_run_that_stops_between_two_files_can_be_run_again(tmp_path, monkeypatch):
    def move(old, new):
        if old.name != RESULT_FILE:
            raise OSError("the disk is full")
        old.rename(new)

    write(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr("shutil.move", move)
        write(tmp_path, text="second")
    assert not OutputFolder(tmp_path, [""], ALL, []).record_of_same("", {"job": "second"})
    write(tmp_path, text="third")
    assert contents(tmp_path) == dict.fromkeys(ALL, "third")


def test_inputs_edited_results_and_strangers_are_refused(tmp_path):
    write(tmp_path / "read")
    write(tmp_path / "edited")
    (tmp_path / "edited/scene.png").write_text("with my arrows")
    (tmp_path / RESULT_FILE).write_text("of another program")
    before = contents(tmp_path)
    with pytest.raises(UserError, match=r"result\.json is an input"):
        write(tmp_path / "read", inputs=[tmp_path / "edited/../read/result.json"])
    with pytest.raises(UserError, match=r"scene\.png has been changed"):
        write(tmp_path / "edited", names=[RESULT_FILE])
    with pytest.raises(UserError, match="not known to be an earlier result"):
        write(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("first", "second"), [("ab", "a"), ("ab", [""]), ([""], "ab")])
def test_results_of_other_scans_are_neither_mixed_in_nor_deleted(tmp_path, first, second):
    write(tmp_path, first)
    before = contents(tmp_path)
    with pytest.raises(UserError, match="one run's results"):
        write(tmp_path, second, text="second")
    assert contents(tmp_path) == before
