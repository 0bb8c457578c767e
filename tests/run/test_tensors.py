import os
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tensix_sim.base import files
from tensix_sim.base.diagnostics import BadInput
from tensix_sim.run import tensors
from tensix_sim.run.default_inputs import MASKED, default_input
from tensix_sim.run.tensor_files import load_tensor, save_tensors
from tensix_sim.run.tensors import as_float32, fit_shape

VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)
TYPES = ["f8", "f2", ">f4", ">i2", "u1", "i8", ml_dtypes.bfloat16]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_clean(array, expected=VALUES):
    assert array.dtype == np.float32 and array.flags.c_contiguous
    np.testing.assert_array_equal(array, expected)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("order", "CF")
def test_every_kind_of_array_reads_the_same(dtype, order):
    array = VALUES.astype(dtype, order=order)
    np.save("a.npy", array)
    np.savez_compressed("a.npz", only=array)
    for loaded in (
        load_tensor("a.npy"),
        load_tensor("a.npz"),
        load_tensor("a.npz:only"),
        as_float32(array, "x"),
    ):
        assert_clean(loaded)


@pytest.mark.parametrize("dtype", ["f4", "f2", "i4", "?", ml_dtypes.bfloat16])
def test_safetensors(dtype):
    save_file({"layers.0:w": VALUES.astype(dtype), "other": VALUES}, "m.safetensors")
    assert_clean(load_tensor("m.safetensors:layers.0:w"), VALUES.astype(dtype).astype(np.float32))


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array([{}]), "pickled"),
        (np.ones(2, complex), "not real numbers"),
        (np.array(["1"]), "not real numbers"),
        (np.zeros(2, "u1,u1"), "not real numbers"),
        (np.zeros((0, 3)), "empty"),
    ],
)
def test_arrays_that_are_not_numbers(array, words):
    np.save("a.npy", array)
    np.savez("a.npz", a=array)
    for spec in ("a.npy", "a.npz:a"):
        with pytest.raises(BadInput, match=words):
            load_tensor(spec)
    with pytest.raises(BadInput, match="'x'"):
        as_float32(array, "x")


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.safetensors"])
def test_a_file_cut_short_anywhere_is_refused(name, tmp_path):
    save_tensors({name: VALUES})
    whole = (tmp_path / name).read_bytes()
    for length in range(0, len(whole), 7):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(BadInput, match=name):
            load_tensor(name)


@pytest.mark.parametrize(
    ("shape", "words"), [((1 << 20, 1 << 20), "limit"), ((1 << 15, 1 << 15), "truncated")]
)
def test_a_huge_header_is_refused_before_allocating(shape, words):
    with open("a.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": shape})
    with pytest.raises(BadInput, match=words):
        load_tensor("a.npy")


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("twoo.npz:up", "did you mean 'two.npz'"),
        ("two.npz", "choose from gate, up"),
        ("two.npz:gat", "did you mean 'gate'"),
        ("two.csv", "FILE.npy"),
        ("two.npy:key", "FILE.npy"),
    ],
)
def test_wrong_specs(spec, words):
    np.savez("two.npz", gate=VALUES, up=VALUES)
    with pytest.raises(BadInput, match=words):
        load_tensor(spec)


def test_fit_shape():
    assert fit_shape("x", np.ones((2, 3, 4)), (6, 4)).shape == (6, 4)
    assert fit_shape("x", np.ones(5), (5, 1)).shape == (5, 1)
    assert fit_shape("x", np.ones((1, 5)), (5,)).shape == (5,)
    with pytest.raises(BadInput, match=r"\[3, 2\].*\[2, 3\]"):
        fit_shape("x", VALUES, (3, 2))


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_damage_anywhere_in_a_compressed_archive_is_refused_or_harmless(method):
    with zipfile.ZipFile("x.npz", "w", method) as archive, archive.open("x.npy", "w") as member:
        np.save(member, VALUES)
    whole, refused = Path("x.npz").read_bytes(), 0
    for at in range(len(whole)):
        Path("x.npz").write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert_clean(load_tensor("x.npz"))
        except BadInput:
            refused += 1
    assert refused > len(whole) / 3


@pytest.mark.parametrize("archive", ["all.npz", "all.safetensors"])
def test_saves_to_one_archive_at_once_lose_no_key(archive):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda k: save_tensors({f"{archive}:k{k}": VALUES + k}), range(18)))
    for k in range(18):
        assert_clean(load_tensor(f"{archive}:k{k}"), VALUES + k)
    assert os.listdir() == [archive]


def test_archives_keep_their_other_tensors():
    old = {"kept": VALUES.astype(np.int8), "y": VALUES}
    np.savez_compressed("a.npz", **old)
    save_file(old, "a.safetensors")
    for name, read in (("a.npz", lambda path: dict(np.load(path))), ("a.safetensors", load_file)):
        save_tensors({f"{name}:y": VALUES.T, f"./{name}:file": VALUES + 1})
        saved = read(name)
        assert sorted(saved) == ["file", "kept", "y"] and saved["kept"].dtype == np.int8
        assert_clean(saved["y"], VALUES.T)
        assert_clean(saved["file"], VALUES + 1)


@pytest.mark.parametrize("second", ["missing/b.npy", "./a.npy", "notes.npz:y", "notes.safetensors:y"])
def test_a_refused_save_changes_nothing(second, tmp_path):
    for name in ("a.npy", "notes.npz", "notes.safetensors"):
        (tmp_path / name).write_text("precious")
    with pytest.raises(BadInput):
        save_tensors({"a.npy": VALUES, second: VALUES})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"] * 3


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    files.write_atomically("a.txt", "old")
    with pytest.raises(KeyboardInterrupt), files.replacing("a.txt") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_writing_keeps_links_and_usual_permissions(tmp_path):
    (tmp_path / "plain").touch()
    files.write_atomically("new", b"")
    assert os.stat("new").st_mode == os.stat("plain").st_mode
    os.chmod("new", 0o640)
    os.symlink("new", "link")
    files.write_atomically("link", "é")
    assert files.read_text("new", 2) == "é" and stat.S_IMODE(os.stat("new").st_mode) == 0o640


def test_unusable_paths(tmp_path):
    (tmp_path / "binary").write_bytes(b"\xff\xfe")
    for action, words in [
        (lambda: files.read_text("binary", 9), "not UTF-8"),
        (lambda: files.read_text("binary", 1), "larger than"),
        (lambda: files.read_text(".", 9), "folder"),
        (lambda: files.require_writable("."), "folder"),
        (lambda: files.require_writable("no/file"), "does not exist"),
    ]:
        with pytest.raises(BadInput, match=words):
            action()


def test_random_defaults_depend_on_seed_and_name():
    x = default_input("x", (200, 100), None, 0)
    assert abs(x.mean()) < 0.03 and abs(x.std() - 1) < 0.03
    assert_clean(default_input("x", (200, 100), "weight", 0), x / np.float32(10))
    for name, seed in (("y", 0), ("x", 1)):
        assert not np.array_equal(default_input(name, (200, 100), None, seed), x)


def test_table_defaults():
    def hidden(shape):
        return (default_input("m", shape, "causal", 0) / np.float32(MASKED)).tolist()

    assert hidden((4, 2)) == [[0, 1], [0, 0], [0, 1], [0, 0]]
    assert hidden((2, 3)) == [[0, 0, 1], [0, 0, 0]]
    angles = np.array([[0, 0], [1, 0.01], [2, 0.02]])
    assert_clean(default_input("c", (3, 2), "rope_cos", 0), np.float32(np.cos(angles)))
    assert_clean(default_input("s", (3, 2), "rope_sin", 0), np.float32(np.sin(angles)))
    assert_clean(default_input("o", (2,), "ones", 0), [1, 1])
    assert_clean(default_input("z", (2,), "zeros", 0), [0, 0])


def test_values_must_fit_together():
    tensors.require_values_fit({"x": (16384, 16384), "y": (16384, 16384)})
    with pytest.raises(BadInput, match="--timing-only"):
        tensors.require_values_fit({"x": (1 << 20, 1024), "y": (1, 1)})
