import pytest
from numpy.testing import assert_array_equal

from skgraphembed import Graph
from skgraphembed.datasets import load_tu
from tests.datasets.samples import TU, contents, tu_files, write_folder, write_zip

NO_EDGE_PARTS = {"edge_labels": None, "edge_attributes": None}


@pytest.fixture
def load(tmp_path):
    def load(positions=None, **changes):
        path = write_zip(tmp_path / "toy.zip", tu_files(**changes))
        return load_tu(path, positions=positions)

    return load


def test_every_file_reaches_its_part_of_the_graph(load):
    toy = load(positions=[2, 0])
    triangle = Graph(
        [[0, 1, 1], [1, 0, 1], [1, 1, 0]],
        labels=[[0, 7], [1, 7], [2, 8]],
        features=[1, 2, 3],
        positions=[[9, 0.5], [8, 1.5], [7, 2.5]],
        edge_labels={(0, 1): 1, (1, 2): 2, (0, 2): 3},
        edge_features={(0, 1): 0.1, (1, 2): 0.2, (0, 2): 0.3},
    )
    assert contents(toy.data[[0]]) == contents([triangle])
    assert [(g.n_nodes, g.n_edges) for g in toy.data] == [(3, 3), (0, 0), (3, 1)]
    assert toy.target.tolist() == [1, -1, 1]
    assert toy.name == "TOY"


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.rstrip(),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: "\n" + text.replace("\n", "\n\n"),
        lambda text: text + " \t\n,,\n\n",
        lambda text: text.replace(" ", ""),
        lambda text: "  " + text.replace(",", " ,\t").replace("\n", " \n  "),
        lambda text: text.replace("\n", ",\n"),
        lambda text: (
            '"' + text.strip().replace(", ", '","').replace("\n", '"\n"') + '"'
        ),
        lambda text: text.replace("\n", "e0\n"),
    ],
)
def test_a_resaved_file_gives_the_same_graphs(load, resave):
    resaved = load(**{kind: resave(text) for kind, text in TU.items()})
    assert contents(resaved.data) == contents(load().data)
    assert resaved.target.tolist() == [1, -1, 1]


@pytest.mark.parametrize("rename", [str, str.upper, "a//{}".format, "a\\{}".format])
def test_a_zip_gives_the_same_graphs_as_a_folder(tmp_path, rename):
    files = {rename(name): text for name, text in tu_files().items()}
    files["__MACOSX/._TOY_A.txt"] = files["README.txt"] = "other"
    zipped = load_tu(write_zip(tmp_path / "TOY.ZIP", files))
    X, _ = load_tu(str(write_folder(tmp_path / "toy", tu_files())), return_X_y=True)
    assert contents(zipped.data) == contents(X)


def test_a_repeated_edge_row_counts_once(load):
    twice = {kind: TU[kind] * 2 for kind in ("A", *NO_EDGE_PARTS)}
    assert contents(load(**twice).data) == contents(load().data)


def test_an_edge_listed_one_way_has_a_direction(load):
    graph = load(A="1, 2\n2, 3\n3, 1\n", **NO_EDGE_PARTS).data[0]
    assert graph.directed
    assert_array_equal(graph.adjacency.toarray(), [[0, 1, 0], [0, 0, 1], [1, 0, 0]])


def test_attributes_that_differ_by_direction_are_both_kept(load):
    graph = load(edge_attributes="1\n-1\n2\n-2\n3\n-3\n4\n-4").data[2]
    assert graph.directed
    assert graph.edge_features.tolist() == [[4], [-4]]


def test_the_nodes_of_a_graph_need_not_be_listed_together(load):
    mixed = load(graph_indicator="3\n1\n1\n3\n1\n3", A="1,6\n6,1", **NO_EDGE_PARTS)
    assert mixed.data[2].features[:, 1].tolist() == [1, 4, 6]
    assert mixed.data[2].adjacency.toarray().tolist() == [[0, 0, 1], [0] * 3, [1, 0, 0]]


def test_a_set_may_have_no_edges_and_end_in_empty_graphs(load):
    toy = load(A="", edge_labels="", edge_attributes="", graph_labels="1\n2\n3\n4")
    assert [(g.n_nodes, g.n_edges) for g in toy.data] == [(3, 0), (0, 0)] * 2


def test_graph_attributes_are_the_target_when_there_are_no_labels(load):
    values = "0.5\n1.5\n2.5"
    assert load(graph_attributes=values).graph_attributes.tolist() == [0.5, 1.5, 2.5]
    assert load(graph_attributes=values, graph_labels=None).target[0] == 0.5
    assert load(graph_labels=None).target is None


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("A", "1, 2\n\n3, 4\n", "line 3: the edge joins graphs 1 and 3"),
        ("A", "1, 2\n0, 1\n", "line 2: there is no node 0"),
        ("A", "1, 7\n", "line 1: there is no node 7.*indicator.txt has 6 rows"),
        ("A", "1, 2\n2\n", "line 2: found 1 values"),
        ("A", "1, 2, 3\n", "line 1: found 3 values"),
        ("A", "1, 2\n1.5, 2\n", "line 2: '1.5' is not an integer"),
        ("A", "1; 2\n", "line 1: '1; 2' is not a number.*commas"),
        ("A", "from, to\n1, 2\n", "line 1: 'from' is not a number"),
        ("A", "1, 2\n".encode("utf-16"), "line 1: .*UTF-8"),
        ("A", "1, 2\n1, 2\n" * 4, "line 3: this edge was listed before"),
        ("node_labels", "1\n2\n", "line 3: the file has 2 rows, but there are 6"),
        ("node_labels", "1\n" * 8, "line 7: the file has 8 rows"),
        ("node_labels", "9" * 30, "line 1: .*at most 15 digits"),
        ("edge_labels", "", "line 1: the file has 0 rows"),
        ("node_attributes", "1\nnan\n", "line 2: 'nan' is not a finite number"),
        ("node_attributes", "1,,2\n", "line 1: '' is not a number"),
        ("graph_indicator", "1\n999999999999\n", "line 2: there is no graph 9"),
        ("node_attributes", '"0,5","1,5"\n' * 6, "line 1: '\"0' is not a number"),
        ("node_labels", "0 1\n\n2\n3\n4\n5", "line 1: '0 1' is not a number"),
        ("graph_labels", "", "line 1: the file is empty"),
    ],
)
def test_a_bad_file_is_named_with_its_line(load, kind, text, message):
    with pytest.raises(ValueError, match=f"TOY_{kind}.txt, {message}"):
        load(**{kind: text})


@pytest.mark.parametrize("positions", [[3], [0, 0], [], "xy", 1, [0.5]])
def test_positions_must_be_columns(load, positions):
    with pytest.raises(ValueError, match="positions must"):
        load(positions=positions)


def test_one_of_several_sets_is_chosen_by_its_folder(tmp_path):
    files = {f"{folder}/{n}": text for folder in "ab" for n, text in tu_files().items()}
    path = write_zip(tmp_path / "both.zip", files)
    with pytest.raises(ValueError, match="several data sets"):
        load_tu(path)
    assert len(load_tu(path / "b").data) == 3


def test_a_missing_file_is_named(load):
    with pytest.raises(FileNotFoundError, match=r"NAME_graph_indicator\.txt"):
        load(graph_indicator=None)


@pytest.mark.parametrize(
    ("name", "n_graphs", "n_classes", "n_nodes", "n_edges"),
    [
        ("BZR", 405, 2, 14479, 15535),
        ("COIL-DEL", 3900, 100, 83995, 211524),
        ("Cuneiform", 267, 30, 5680, 23922),  # directed by its edge attributes
        ("ENZYMES", 600, 6, 19580, 37282),
        ("Fingerprint", 2800, 15, 15167, 12378),
        ("IMDB-BINARY", 1000, 2, 19773, 96531),
        ("Letter-high", 2250, 15, 10507, 10125),
        ("MSRC_9", 221, 8, 8968, 21644),
        ("MUTAG", 188, 2, 3371, 3721),
        ("NCI1", 4110, 2, 122747, 132753),
        ("PROTEINS", 1113, 2, 43471, 81044),
        ("PTC_MR", 344, 2, 4915, 5054),
    ],
)
def test_the_real_sets_have_their_counts(
    data_dir, name, n_graphs, n_classes, n_nodes, n_edges
):
    X, y = load_tu(data_dir / "tu" / f"{name}.zip", return_X_y=True)
    assert (len(X), len(y), len(set(y))) == (n_graphs, n_graphs, n_classes)
    assert sum(graph.n_nodes for graph in X) == n_nodes
    assert sum(graph.n_edges for graph in X) == n_edges
    assert sum(not graph.n_nodes for graph in X) == 651 * (name == "Fingerprint")


def load_two_pairs(folder, **changes):
    files = {"A": "1,2\n2,1\n3,4\n4,3", "graph_indicator": "1\n1\n2\n2"} | changes
    return load_tu(write_folder(folder, {f"T_{k}.txt": x for k, x in files.items()}))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": "1,2\n2,1\n1,2\n2,1"}, "line 3: every edge lies in graph 1.*count on"),
        ({"graph_labels": "0\n1\n0"}, "line 1:.*header"),
        ({"graph_attributes": "0,1\n.5,1\n.5,2"}, "line 1:.*header"),
        ({"node_labels": "0\n5\n5\n6\n6"}, "Remove the header"),
        ({"graph_labels": "\n".join(f"{i},1" for i in range(9))}, "index=False"),
    ],
)
def test_files_that_pandas_or_a_loop_wrote_wrongly_are_refused(
    tmp_path, changes, message
):
    with pytest.raises(ValueError, match=message):
        load_two_pairs(tmp_path, **changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": "1,2\n2,1"}, "every edge lies in"),
        ({"graph_labels": "7\n0\n1"}, "header"),
    ],
)
def test_files_that_may_be_right_get_a_warning(tmp_path, changes, message):
    with pytest.warns(UserWarning, match=message):
        load_two_pairs(tmp_path, **changes)


@pytest.mark.filterwarnings("error")
def test_a_last_graph_may_be_empty_as_the_error_says(tmp_path):
    assert load_two_pairs(tmp_path, graph_labels="+0\n1\n0").target.tolist() == [
        0,
        1,
        0,
    ]
