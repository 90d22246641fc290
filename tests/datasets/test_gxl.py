from collections import Counter

import pytest

from skgraphembed import Graph
from skgraphembed.datasets import load_gxl
from tests.datasets.samples import GXL, contents, write_folder, write_zip

EXPECTED = Graph(
    [[0, 1, 0], [1, 0, 1], [0, 1, 0]],
    labels=["corner", "arrêt", "corner"],
    positions=[[0.5, 1], [1.5, 2], [2.5, 3]],
    edge_features=[-0.79, 1.5],
    node_ids=["_0", "_1", "_2"],
)


def cxl(*entries):
    rows = [f'<print file="{file}" class="{label}"/>' for file, label in entries]
    return "\n".join(["<GraphCollection><set>", *rows, "</set></GraphCollection>"])


COLLECTION = {
    "set/a.gxl": GXL,
    "set/B.GXL": GXL.replace(
        "</edge>", '<attr name="arc"><enum>y</enum></attr></edge>', 1
    ),
    "set/unlisted.gxl": GXL,
    "set/train.cxl": cxl(("a.gxl", "A"), ("b.gxl", "B")),
    "set/Test.CXL": cxl(("a.gxl", "C")),
}


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        return load_gxl(write_folder(tmp_path, {"g.gxl": text}) / "g.gxl", **options)

    return load


@pytest.mark.parametrize(
    "text",
    [
        GXL,
        GXL.replace("\n", "\r\n"),
        "\ufeff" + GXL,
        GXL.replace("\n", "\n\n"),
        GXL.replace(">0.5<", ">\n 0.5 <"),
        GXL.replace("Integer", "int").replace("float", "Double"),
        GXL.replace("<gxl>", '<gxl xmlns="urn:gxl">'),
        GXL.replace("UTF-8", "UTF-16").encode("utf-16"),
        GXL.replace("UTF-8", "windows-1252").encode("cp1252"),
    ],
    ids=range(9),
)
def test_a_file_gives_its_graph_however_it_was_saved(load, text):
    loaded = load(text)
    assert contents(loaded.data) == contents([EXPECTED])
    assert loaded.target is None


def test_attributes_can_be_chosen(load):
    (graph,) = load(GXL, positions=["y"], ignore=["kind", "angle"]).data
    assert graph.positions.tolist() == [[1], [2], [3]]
    assert graph.features.tolist() == [[0.5], [1.5], [2.5]]
    assert graph.labels is graph.edge_features is None


def test_positions_are_found_after_a_graph_without_nodes(load):
    empty, graph = load(GXL.replace("<gxl>", '<gxl><graph id="empty"/>')).data
    assert (empty.n_nodes, empty.directed) == (0, False)
    assert contents([graph]) == contents([EXPECTED])


def test_direction_follows_the_graph_and_then_the_edge(load):
    (directed,) = load(GXL.replace("undirected", "directed")).data
    (mixed,) = load(GXL.replace('from="_2"', 'isdirected="true" from="_2"')).data
    assert directed.adjacency.toarray().tolist() == [[0, 1, 0], [0, 0, 0], [0, 1, 0]]
    assert mixed.adjacency.toarray().tolist() == [[0, 1, 0], [1, 0, 0], [0, 1, 0]]


def test_a_missing_number_on_an_edge_is_zero(load):
    (graph,) = load(GXL.replace("-.79", "\ufffd")).data
    assert graph.edge_features.ravel().tolist() == [0, 0, 1.5, 1.5]


def test_lists_give_classes_and_splits(tmp_path):
    loaded = load_gxl(write_zip(tmp_path / "all.zip", COLLECTION))
    assert loaded.target.tolist() == ["C", "A", "B"]
    assert loaded.split.tolist() == ["test", "train", "train"]
    assert loaded.filenames.tolist() == ["set/a.gxl", "set/a.gxl", "set/B.GXL"]
    assert loaded.data[2].edge_labels.ravel().tolist() == ["y", "y", "", ""]


def test_one_split_has_the_attributes_of_all(tmp_path):
    X, y = load_gxl(write_folder(tmp_path, COLLECTION), split="test", return_X_y=True)
    assert y.tolist() == ["C"]
    assert X[0].edge_labels.shape == (4, 1)
    with pytest.raises(ValueError, match="'test', 'train'; got 'valid'"):
        load_gxl(tmp_path, split="valid")


def test_one_list_can_be_loaded_alone(tmp_path):
    path = write_zip(tmp_path / "all.zip", COLLECTION) / "set" / "train.cxl"
    assert load_gxl(path).target.tolist() == ["A", "B"]


def test_a_list_cannot_name_a_file_outside_its_folder(tmp_path):
    write_folder(tmp_path, {"a.gxl": GXL, "set/train.cxl": cxl(("../a.gxl", "A"))})
    with pytest.raises(ValueError, match=r"train.cxl, line 2: there is no file"):
        load_gxl(tmp_path / "set")


def test_nothing_external_is_loaded(load, tmp_path):
    dtd = '<!ATTLIST edge isdirected CDATA "true"><!ENTITY word "leaked">'
    write_folder(tmp_path, {"real.dtd": dtd, "word.txt": "leaked"})
    text = GXL.replace("absent.dtd", (tmp_path / "real.dtd").as_uri())
    assert contents(load(text).data) == contents([EXPECTED])

    text = text.replace("corner", "&word;")
    with pytest.raises(ValueError, match="line 6: bad XML: the entity 'word'"):
        load(text)
    declaration = f'[<!ENTITY word SYSTEM "{(tmp_path / "word.txt").as_uri()}">]'
    with pytest.raises(ValueError, match="line 2: bad XML: the entity 'word'"):
        load(text.replace('.dtd"', f'.dtd" {declaration}'))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</graph>", "", "line 15: bad XML: mismatched tag"),
        ("UTF-8", "UTF-9", "line 1: bad XML: unknown encoding"),
        ("0.5", "0,5", "line 4: '0,5' cannot be read as a <float>"),
        ("0.5", "NaN", "line 4: 'NaN' cannot be read"),
        ("<float>0.5</float>", "", "line 4: 'x' needs one value"),
        ('"kind"', '"x"', "line 6: 'x' is given twice"),
        ('id="_1"', 'id="_0"', "line 7: the node id '_0' is used twice"),
        ('id="_1"', "", "line 7: <node> has no 'id'"),
        ('from="_2"', 'from="_3"', "line 14: the graph has no node '_3'"),
        ("undirected", "both", "line 3: edgemode must be"),
        ("</node>", "<graph/></node>", "line 6: nested graphs"),
        ('"kind"', '"sort"', "line 3: the node '_1' lacks the attribute 'sort'"),
        ("<float>0.5</float>", "<string>a</string>", "line 3: .*'x'"),
        ("<gxl>", "<a>" * 5000, "line 3: bad XML: elements are nested"),
        (GXL, "<gxl/>", "line 1: there is no <graph>"),
        (GXL, "", "line 1: bad XML: no element found"),
    ],
    ids=range(16),
)
def test_a_bad_file_is_named_with_its_line(load, old, new, message):
    with pytest.raises(ValueError, match=f"g.gxl, {message}"):
        load(GXL.replace(old, new, 1))


def test_the_iam_sets_have_their_counts(data_dir):
    with pytest.raises(ValueError, match=r"several collections.*GREC.*Letter"):
        load_gxl(data_dir / "iam.zip")
    letters = load_gxl(data_dir / "iam.zip" / "Letter")
    assert Counter(letters.split) == {"train": 750, "validation": 750, "test": 750}
    assert len(set(letters.target)) == 15
    assert sum(graph.n_nodes for graph in letters.data) == 10507
    assert sum(graph.n_edges for graph in letters.data) == 10125

    symbols = load_gxl(data_dir / "iam.zip" / "GREC")
    assert Counter(symbols.split) == {"train": 286, "valid": 286, "test": 528}
    assert len(set(symbols.target)) == 22
    assert sum(graph.n_nodes for graph in symbols.data) == 12660
    assert sum(graph.n_edges for graph in symbols.data) == 13128
    assert symbols.roles.edge_features == ("angle0", "angle1", "frequency")


def test_a_graph_in_two_splits_gets_a_warning(tmp_path):
    with pytest.warns(UserWarning, match=r"a\.gxl in \['test', 'train'\]"):
        load_gxl(write_folder(tmp_path, COLLECTION))


def test_a_type_element_is_a_label(load):
    text = """<gxl xmlns:xlink="http://www.w3.org/1999/xlink"><graph id="g">
    <node id="a"><type xlink:href="schema.gxl#Bus"/></node>
    <node id="b"><type xlink:href="#Stop"/></node>
    <edge from="a" to="b"><type xlink:href="calls"/></edge></graph></gxl>"""
    (graph,) = load(text).data
    assert (graph.labels.tolist(), graph.edge_labels.tolist()) == (
        [["Bus"], ["Stop"]],
        [["calls"]],
    )
    assert load(text, ignore=["<type>"]).data[0].labels is None


def test_a_value_of_the_wrong_kind_can_be_ignored_as_the_error_says(load):
    text = GXL.replace("<String>corner</String>", "<int>corner</int>", 1)
    with pytest.raises(ValueError, match=r"ignore=\['kind'\]"):
        load(text)
    assert load(text, ignore=["kind"]).data[0].labels is None
