import errno
import os
import subprocess
import sys

import pytest
import xarray as xr

from mloz import MlozError
from mloz.io.authorship import written_by
from mloz.io.output import claim_file, claim_folder, replacing


def write_file(path, command="train", overwrite=False, inputs=(), **attributes):
    with claim_file(path, command, inputs, overwrite=overwrite), replacing(path) as partial:
        xr.Dataset(attrs=written_by(command) | attributes).to_netcdf(partial, engine="netcdf4")


def write_folder(path, names, command="generate", overwrite=False, text="new"):
    with claim_folder(path, command, names, overwrite=overwrite) as folder:
        for name in names:
            with replacing(folder / name) as partial:
                partial.write_text(text)


def test_a_command_replaces_its_own_file_and_no_other(tmp_path):
    path = tmp_path / "out.nc"
    path.touch()
    write_file(path, run="first")
    write_file(path, run="second")
    with pytest.raises(MlozError, match="--overwrite"):
        write_file(path, "predict")
    assert xr.load_dataset(path).run == "second"
    write_file(path, "predict", overwrite=True, run="third")
    assert xr.load_dataset(path).run == "third"
    assert os.listdir(tmp_path) == ["out.nc"]


def test_a_file_that_was_worked_on_or_protected_is_kept(tmp_path):
    write_file(tmp_path / "cut.nc", history="ncks -d lat,0 out.nc cut.nc")
    write_file(tmp_path / "safe.nc")
    (tmp_path / "safe.nc").chmod(0o444)
    for name, reason in (("cut.nc", "not the work of"), ("safe.nc", "write-protected")):
        with pytest.raises(MlozError, match=reason):
            write_file(tmp_path / name)


def test_overwrite_never_replaces_an_input(tmp_path):
    write_file(tmp_path / "in.nc")
    (tmp_path / "link.nc").symlink_to("in.nc")
    with pytest.raises(MlozError, match="also an input"):
        write_file(tmp_path / "link.nc", overwrite=True, inputs=[tmp_path / "in.nc"])


@pytest.mark.parametrize("write", [write_file, lambda path: write_folder(path, ["a"])])
def test_a_loop_of_links_is_named(tmp_path, write):
    (tmp_path / "loop").symlink_to("loop")
    for path in (tmp_path / "loop", tmp_path / "loop" / "inside"):
        with pytest.raises(MlozError, match="form a loop"):
            write(path)


def test_a_second_run_is_refused_while_the_first_holds_the_output(tmp_path):
    (tmp_path / "link.nc").symlink_to("out.nc")
    with claim_file(tmp_path / "out.nc", "train", overwrite=False), pytest.raises(MlozError, match="another run"):
        write_file(tmp_path / "link.nc", overwrite=True)
    with claim_folder(tmp_path / "d", "generate", [], overwrite=False), pytest.raises(MlozError, match="another run"):
        write_folder(tmp_path / "d", ["a"])
    assert os.listdir(tmp_path) == ["link.nc"]


def test_a_folder_keeps_edits_and_strangers_and_drops_its_own_stale_files(tmp_path):
    write_folder(tmp_path, ["a", "stale", "edited"], text="old")
    (tmp_path / "edited").write_text("mine")
    (tmp_path / "notes").write_text("mine")
    for names, command, reason in (
        (["a", "edited"], "generate", "has been edited"),
        (["a", "notes"], "generate", "not the work of"),
        (["a"], "evaluate", "not the work of"),
    ):
        with pytest.raises(MlozError, match=reason):
            write_folder(tmp_path, names, command)
    write_folder(tmp_path, [])
    assert (tmp_path / "a").read_text() == "old"
    write_folder(tmp_path, ["a"])
    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*")} == {
        "a": "new",
        "edited": "mine",
        "notes": "mine",
    }
    write_folder(tmp_path, ["a", "edited"], overwrite=True)
    write_folder(tmp_path, ["a", "edited"], text="newer")
    assert (tmp_path / "edited").read_text() == "newer"


def test_a_failed_run_owns_only_what_it_wrote(tmp_path):
    (tmp_path / "b").write_text("mine")
    with pytest.raises(KeyboardInterrupt), claim_folder(tmp_path, "generate", ["a", "b"], overwrite=True):
        (tmp_path / "a").write_text("half")
        raise KeyboardInterrupt
    write_folder(tmp_path, ["a"])
    with pytest.raises(MlozError, match="--overwrite"):
        write_folder(tmp_path, ["b"])


def killed_while_writing(claim, targets):
    """Write the targets within a claim, in a process that dies with no cleaning up while it writes the last."""
    script = f"""
import os
from mloz.io.output import claim_file, claim_folder, replacing
with {claim}:
    for target in {list(map(str, targets))!r}:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with replacing(target) as partial:
            partial.write_text("killed")
            if target == {str(targets[-1])!r}:
                os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9


def test_the_next_run_clears_away_a_killed_runs_hidden_files_and_no_others(tmp_path):
    path, others = tmp_path / "out[1].nc", [".out1.nc.0123abcd.partial", ".out[1].nc.notes.partial"]
    killed_while_writing(f"claim_file({str(path)!r}, 'train', overwrite=False)", [path])
    assert len(os.listdir(tmp_path)) == 2
    for name in others:
        (tmp_path / name).touch()
    write_file(path)
    assert sorted(os.listdir(tmp_path)) == [*others, path.name]


def test_without_locks_only_an_old_hidden_file_is_cleared_away(tmp_path, monkeypatch):
    def no_locks(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", no_locks)
    live, old = tmp_path / ".out.nc.00000000.partial", tmp_path / ".out.nc.ffffffff.partial"
    live.touch()
    old.touch()
    os.utime(old, (0, 0))
    write_file(tmp_path / "out.nc")
    assert (live.exists(), old.exists()) == (True, False)


@pytest.mark.parametrize("is_first_run", [True, False])
def test_a_killed_run_owns_the_files_that_it_finished_until_they_are_edited(tmp_path, is_first_run):
    names = ["a", "b", "inner/c"]
    if not is_first_run:
        write_folder(tmp_path, names[:2], text="old")
    claim = f"claim_folder({str(tmp_path)!r}, 'generate', {names!r}, overwrite=False)"
    killed_while_writing(claim, [tmp_path / name for name in names])
    (tmp_path / "b").write_text("mine")
    with pytest.raises(MlozError, match="--overwrite"):
        write_folder(tmp_path, names)
    with pytest.raises(MlozError, match="not the work of"):
        write_folder(tmp_path, ["a"], "evaluate")
    (tmp_path / "b").unlink()
    write_folder(tmp_path, names)
    assert [(tmp_path / name).read_text() for name in names] == ["new"] * 3
    assert [path.name for path in tmp_path.rglob(".*")] == [".mloz-manifest.json"]
