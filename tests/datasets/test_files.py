import struct
import subprocess
import sys
import tracemalloc
import zipfile

import pytest

from skgraphembed.datasets import load_gxl, load_images, load_tu
from tests.datasets.samples import GXL, tu_files, write_folder, write_zip

CAPPED = """
import resource, sys, time
import PIL.Image
from skgraphembed.datasets import load_gxl, load_images, load_tu

with open("/proc/self/statm") as status:
    in_use = int(status.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 100_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 3,) * 2)
for load in load_gxl, load_images, load_tu:
    try:
        load(sys.argv[1])
    except ValueError as error:
        print(error)
"""


def claim_size(path, size):
    """Make an archive's directory give `size` for every member."""
    first, *entries = path.read_bytes().split(b"PK\x01\x02")
    changed = [entry[:20] + struct.pack("<I", size) + entry[24:] for entry in entries]
    path.write_bytes(b"PK\x01\x02".join([first, *changed]))
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_a_huge_archive_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    files = {**tu_files(), "a.gxl": GXL, "a.png": "pixels"}
    path = claim_size(write_zip(tmp_path / "huge.zip", files), 4_000_000_000)
    command = [sys.executable, "-c", CAPPED, path]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.count("past the limit max_bytes=2,000,000,000") == 3


@pytest.mark.parametrize(
    ("claim", "compression", "message"),
    [
        (None, zipfile.ZIP_DEFLATED, "past the limit"),
        (100, zipfile.ZIP_DEFLATED, "cannot be unpacked"),
        (100, zipfile.ZIP_BZIP2, "not deflate"),
    ],
)
def test_a_large_member_is_never_unpacked(tmp_path, claim, compression, message):
    path = write_zip(tmp_path / "a.zip", {"a.gxl": b" " * 20_000_000}, compression)
    if claim:
        claim_size(path, claim)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            load_gxl(path, max_bytes=1_000_000)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_the_limit_is_on_the_total_and_can_be_raised(tmp_path):
    total = sum(map(len, tu_files().values()))
    folder = write_folder(tmp_path / "toy", tu_files())
    for path in folder, write_zip(tmp_path / "toy.zip", tu_files()):
        assert len(load_tu(path, max_bytes=total).data) == 3
        with pytest.raises(ValueError, match="Raise max_bytes"):
            load_tu(path, max_bytes=total - 1)


def test_loading_an_archive_writes_nothing(tmp_path, monkeypatch):
    (inner := tmp_path / "inner").mkdir()
    monkeypatch.chdir(inner)
    strays = {"../up.gxl": GXL, str(tmp_path / "absolute.txt"): "text"}
    path = write_zip(inner / "a.zip", {"a.gxl": GXL, **strays})
    assert load_gxl(path).filenames.tolist() == ["a.gxl"]
    assert set(tmp_path.rglob("*")) == {inner, path}


@pytest.mark.parametrize("load", [load_gxl, load_images, load_tu])
def test_a_path_without_data_is_named(tmp_path, load):
    for path in tmp_path, tmp_path / "absent", tmp_path / "absent.zip":
        with pytest.raises(FileNotFoundError, match=path.name):
            load(path)
    path = write_zip(tmp_path / "cut.zip", tu_files())
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match=r"cut\.zip is not a whole zip"):
        load(path)
