import numpy as np
import pytest

from skgraphembed._utils import check_number, check_option, jit, map_chunks, require
from skgraphembed.matching._structure import _fill_hops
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


def test_a_cached_kernel_follows_its_callee(tmp_path):
    def run(base):
        if base:
            (tmp_path / "kernels.py").write_text(
                "from skgraphembed._utils import jit\n"
                f"@jit\ndef base():\n    return {base}\n"
                "@jit\ndef total():\n    return base() + 1\n"
            )
        report = "print(total(), len(total._load().stats.cache_hits))"
        return run_python(f"from kernels import *; {report}", tmp_path).split()

    assert [run(1), run(None), run(20)] == [["2", "0"], ["2", "1"], ["21", "0"]]


@jit
def calls_another_file(hops):
    _fill_hops(hops[0], hops[0], 0, hops)


def test_a_kernel_may_not_call_one_whose_file_the_cache_does_not_watch():
    with pytest.raises(TypeError, match="calls _fill_hops in another file"):
        calls_another_file(np.zeros((1, 1), int))
