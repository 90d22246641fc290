"""The shared array helpers, against plain Python."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skgraphembed._utils import (
    group_of_row,
    make_offsets,
    one_hot,
    rank_in_group,
    rows_of_groups,
    splitmix,
    trimmed_range,
)

SMALL_NUMBERS = st.lists(st.integers(0, 4), min_size=1, max_size=12)


@given(SMALL_NUMBERS, st.data())
def test_groups_laid_end_to_end(sizes, data):
    owners = [group for group, size in enumerate(sizes) for _ in range(size)]
    assert group_of_row(make_offsets(sizes)).tolist() == owners
    groups = data.draw(st.lists(st.integers(0, len(sizes) - 1)))
    rows = [row for g in groups for row, owner in enumerate(owners) if owner == g]
    assert rows_of_groups(make_offsets(sizes), np.array(groups, int)).tolist() == rows


@given(SMALL_NUMBERS)
def test_rank_in_group(groups):
    ranks = [groups[:i].count(group) for i, group in enumerate(groups)]
    assert rank_in_group(np.array(groups)).tolist() == ranks


def test_one_hot():
    table = one_hot(np.array([[1, 0, 2], [-1, 0, 0]]), [2, 0, 3])
    assert table.astype(int).tolist() == [[0, 1, 0, 0, 1], [0, 0, 1, 0, 0]]


def test_trimming_spares_tiny_tables_and_cuts_a_hundredth_of_long_ones():
    ends = [trimmed_range(np.arange(n)[::-1, None]).ravel() for n in (10, 100, 1000)]
    assert np.array(ends).tolist() == [[0, 9], [3, 96], [10, 989]]


def test_splitmix_gives_the_generators_first_number():
    assert splitmix(np.zeros(1, np.uint64))[0] == 0xE220A8397B1DCDAF
