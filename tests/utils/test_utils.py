from zipfile import ZipFile

import joblib
import numpy as np
import pytest

from skgraphembed._utils import (
    CHUNK_BYTES,
    bounded_slices,
    check_number,
    check_option,
    map_chunks,
    require,
)
from tests.contract.test_safety import run_python


@pytest.mark.parametrize("value", [np.nan, np.inf, True, "1", None, 0, 11])
def test_a_bad_number_is_shown_beside_the_range(value):
    with pytest.raises(ValueError, match="a must be a finite number > 0 and <= 10 or"):
        check_number("a", value, low=0, high=10, exclusive=True, also=["auto"])


def test_a_bad_option_is_shown_beside_the_choices():
    with pytest.raises(ValueError, match="one of 'a', None; got array"):
        check_option("vote", np.arange(2), ["a", None])


def test_a_missing_extra_gives_the_install_command():
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        require("no_such_package.pyplot", "plot")


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_chunks_come_back_in_order_with_a_bar(n_jobs, capsys):
    sums = map_chunks(
        sum, range(7), 100, chunk_size=3, n_jobs=n_jobs, verbose=1, label="Adding"
    )
    assert sums == [103, 112, 106]
    assert "Adding: 100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    "backend", ["loky", "multiprocessing", "sequential", "threading"]
)
def test_every_backend_shows_a_bar(backend, capsys):
    with joblib.parallel_config(backend=backend):
        sums = map_chunks(sum, range(7), chunk_size=3, n_jobs=2, verbose=1)
    assert sums == [3, 12, 6]
    assert "100%" in capsys.readouterr().err


def test_a_chunk_ends_at_its_count_or_before_it_gets_too_large():
    tenths = [1, 1, 1, 1, 30, 1, 6, 3, 5, 6]
    chunks = bounded_slices([CHUNK_BYTES * x // 10 for x in tenths], 8)
    assert [tenths[x] for x in chunks] == [[1, 1, 1, 1], [30], [1, 6, 3], [5], [6]]


KERNELS = (
    "from skgraphembed._utils import jit\n"
    "@jit\ndef base():\n    return {}\n"
    "@jit\ndef total():\n    return base() + 1\n"
)
REPORT = "from kernels import *; print(total(), len(total._load().stats.cache_hits))"


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_compiled_and_written_again(files, tmp_path):
    def run():
        return run_python(REPORT, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)).split()

    (tmp_path / "kernels.py").write_text(KERNELS.format(1))
    run()
    first, second = tmp_path.rglob(files)
    first.write_bytes(first.read_bytes()[:40])
    second.write_bytes(b"")
    assert [run(), run()] == [["2", "0"], ["2", "1"]]


@pytest.mark.parametrize("name", ["shipped.zip", "shipped.whl"])
def test_a_kernel_runs_from_an_archive_though_nothing_can_be_written(name, tmp_path):
    with ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("kernels.py", KERNELS.format(1))
    code = f"import sys; sys.path.append({name!r}); {REPORT}"
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / name))
    assert run_python(code, tmp_path, **blocked).split() == ["2", "0"]


def test_a_cached_kernel_follows_its_callee(tmp_path):
    def run(base):
        if base:
            (tmp_path / "kernels.py").write_text(KERNELS.format(base))
        return run_python(REPORT, tmp_path).split()

    assert [run(1), run(None), run(20)] == [["2", "0"], ["2", "1"], ["21", "0"]]


def test_a_cached_kernel_follows_callees_through_other_files(tmp_path):
    def run(base):
        if base:
            (tmp_path / "inner.py").write_text(KERNELS.format(base))
        return run_python(REPORT, tmp_path).split()

    (tmp_path / "outer.py").write_text(
        "from inner import jit, total\n@jit\ndef twice():\n    return 2 * total()\n"
    )
    (tmp_path / "kernels.py").write_text(
        "from outer import jit, twice\n@jit\ndef total():\n    return twice()\n"
    )
    assert [run(1), run(None), run(20)] == [["4", "0"], ["4", "1"], ["42", "0"]]
