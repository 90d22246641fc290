"""PyTorch Geometric's objects, and tensors, where those packages are installed."""

import shutil
import zipfile

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skgraphembed import Graph, SubmersionEmbedder, as_graphs
from skgraphembed.datasets import load_tu
from skgraphembed.features import SubtreeHistogram
from skgraphembed.graph import read_graphs
from skgraphembed.preprocessing import ContourGraph
from tests.graph.test_spelling import through_file
from tests.strategies import contents, named

torch = pytest.importorskip("torch")
pyg = pytest.importorskip("torch_geometric")
Data, T = pyg.data.Data, pyg.transforms

PATH = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
RING = torch.tensor([[0, 1, 2], [1, 2, 0]])


def test_data_keeps_its_attributes_but_not_its_target():
    sample = Data(
        x=torch.arange(8.0).reshape(4, 2).requires_grad_(),
        z=torch.tensor([6, 6, 8, 1]),
        pos=torch.eye(4)[:, :3],
        edge_index=PATH,
        edge_weight=torch.tensor([2.0, 2.0, 3.0, 3.0]),
        edge_attr=torch.tensor([[1.0, 0], [1, 0], [0, 1], [0, 1]]),
        y=torch.tensor([1, 1, 1, 1]),
        train_mask=torch.tensor([True, False, True, True]),
        edge_label=torch.tensor([0.0, 1, 1, 0]),
        edge_label_index=PATH,
    )
    (graph,) = as_graphs([sample])
    assert (graph.n_nodes, graph.n_edges, graph.directed) == (4, 2, False)
    assert graph.features[2].tolist() == [4, 5, 8]
    assert graph.labels.ravel().tolist() == [6, 6, 8, 1]
    assert graph.positions.shape == (4, 3)
    assert graph.adjacency.data.tolist() == [2, 2, 3, 3]
    assert graph.edge_features.tolist() == [[1, 0], [1, 0], [0, 1], [0, 1]]
    assert graph.edge_labels.ravel().tolist() == [0, 0, 1, 1]


def test_direction_counts_weights_but_not_their_rounding():
    def pair(*weights):
        return Data(
            edge_index=PATH[:, :2], edge_weight=torch.tensor(weights), num_nodes=2
        )

    one_way, uneven, rounded = as_graphs(
        [Data(edge_index=PATH[:, :1], num_nodes=3), pair(1.0, 2), pair(0.7, 0.7000001)]
    )
    assert (one_way.n_nodes, one_way.n_edges, one_way.directed) == (3, 1, True)
    assert uneven.adjacency.toarray().tolist() == [[0, 1], [2, 0]]
    assert not rounded.directed


def test_parallel_edges_may_come_back_in_another_order():
    ends, weights = (
        torch.tensor([[0, 0, 1, 1], [1, 1, 0, 0]]),
        torch.tensor([1.0, 2, 2, 1]),
    )
    (graph,) = as_graphs([Data(edge_index=ends, edge_weight=weights, num_nodes=2)])
    assert (graph.directed, graph.adjacency.data.tolist()) == (False, [3, 3])


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(
    ("transform", "extra"),
    [
        (T.ToSparseTensor(layout=torch.sparse_csr), "edge_weight"),
        (T.ToSparseTensor(layout=torch.sparse_csr), "edge_attr"),
        (T.ToSparseTensor(layout=torch.sparse_coo), "edge_type"),
        (T.ToSparseTensor(attr="edge_attr"), "edge_attr"),
        (T.ToDense(6), "edge_attr"),
        (T.ToDense(), "size"),
    ],
)
def test_every_form_of_the_edges_is_the_same_graph(transform, extra):
    values = {
        "edge_weight": torch.tensor([0.5, 1.5, 2.5]),
        "edge_attr": torch.tensor([[0.5, 1], [1.5, 2], [2.5, 3]]),
        "edge_type": torch.tensor([3, 4, 5]),
        "size": torch.tensor([9.0]),
    }
    ends = torch.tensor([[2, 0, 0], [0, 3, 1]])
    data = Data(x=torch.linspace(1, 2, 8).reshape(4, 2), edge_index=ends)
    data[extra.replace("size", "volume")] = values[extra]
    assert contents(as_graphs([transform(data)])[0]) == contents(as_graphs([data])[0])


def test_nodes_or_edges_is_decided_over_all_graphs_and_then_kept():
    ring = Data(edge_index=RING, cost=torch.tensor([0.5, 1.5, 2.5]), num_nodes=3)
    path = Data(edge_index=RING[:, :2], cost=torch.tensor([0.5, 1.5]), num_nodes=3)
    _, schema = read_graphs([ring, path])
    assert (schema.roles.edge_features, schema.roles.features) == (("cost",), ())
    assert read_graphs([ring], schema=schema)[0][0].edge_features.shape == (3, 1)
    with pytest.warns(UserWarning, match="'cost' could belong to either"):
        as_graphs([ring])


def test_an_attribute_of_the_whole_graph_is_passed_over():
    samples = [
        Data(
            x=torch.ones(n, 2),
            mass=torch.tensor([n]),
            name="a",
            edge_count=torch.tensor(0),
        )
        for n in (1, 3)
    ]
    assert [g.features.shape for g in as_graphs(samples)] == [(1, 2), (3, 2)]
    assert as_graphs(samples[:1])[0].features.shape == (1, 2)


def test_the_columns_of_pygs_own_molecules_are_labels():
    pytest.importorskip("rdkit")
    graphs = as_graphs([pyg.utils.from_smiles(text) for text in ("CCO", "C=S")])
    assert named(graphs[1], "labels", "x[0]") == [6, 16]


def test_a_batch_is_a_collection_and_never_one_graph():
    batch = pyg.data.Batch.from_data_list(
        [Data(x=torch.ones(3, 1), edge_index=PATH)] * 2
    )
    assert [graph.n_edges for graph in as_graphs(batch)] == [2, 2]
    with pytest.raises(ValueError, match=r"X\[0\].*several graphs"):
        as_graphs([batch])


def with_mass(n_nodes, n_values):
    return Data(num_nodes=n_nodes, mass=torch.rand(n_values))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (
            [Data(num_nodes=3, edge_index=PATH, edge_attr=torch.ones(3))],
            "edge_attr has 3",
        ),
        (
            [Data(num_nodes=2, x=torch.ones(3, 1))],
            "x has 3 rows, but there are 2 nodes",
        ),
        ([with_mass(5, 4), with_mass(2, 2), with_mass(3, 3)], "mass has 4 rows"),
        ([Data(num_nodes=2, edge_index=PATH)], "outside 0 to 1"),
        ([Data(num_nodes=3, edge_index=PATH.T)], r"shape \(2, n_edges\)"),
        ([Data(pos=torch.eye(3), face=torch.tensor([[0], [1], [2]]))], "FaceToEdge"),
        ([pyg.data.HeteroData()], "to_homogeneous"),
    ],
)
def test_bad_data_is_named_with_the_cause(X, message):
    with pytest.raises(ValueError, match=rf"X\[0\].*{message}"):
        as_graphs(X)


def test_tensors_are_numbers_wherever_arrays_are():
    matrix = torch.tensor([[0, 0.5], [0.5, 0]], requires_grad=True)
    expected = Graph(matrix.tolist(), features=matrix.tolist(), labels=[3, 4])
    built = Graph(
        matrix.to_sparse(), features=list(matrix), labels=torch.tensor([3, 4])
    )
    assert contents(built) == contents(expected)
    for X in matrix[None], [matrix.bfloat16()], [matrix.to_sparse()]:
        assert_array_equal(as_graphs(X)[0].adjacency.toarray(), matrix.tolist())

    graph = nx.Graph()
    graph.add_nodes_from(
        (i, {"v": matrix[i], "z": torch.tensor(7 + i)}) for i in (0, 1)
    )
    (read,) = as_graphs([graph])
    assert read.features.tolist() == [[0, 0.5, 7], [0.5, 0, 8]]
    assert read.labels.tolist() == [[7], [8]]

    table = torch.linspace(0, 1, 40).reshape(20, 2).requires_grad_()
    y = np.arange(20) // 10
    assert SubmersionEmbedder().fit(table, y).score(table, y) >= 0.9

    image = torch.zeros(3, 20, 30)
    image[:, 5:15, 10:25] = 1
    outlines = ContourGraph(8).fit_transform([image, image[0].numpy()])
    assert_array_equal(outlines[0].positions, outlines[1].positions)


def test_mutag_has_one_kernel_through_every_reader(data_dir, tmp_path):
    raw = tmp_path / "MUTAG" / "raw"
    raw.mkdir(parents=True)
    with zipfile.ZipFile(data_dir / "tu" / "MUTAG.zip") as archive:
        archive.extractall(tmp_path / "files")
    for file in (tmp_path / "files").rglob("MUTAG_*.txt"):
        shutil.copy(file, raw)
    graphs = load_tu(raw).data
    in_networkx = [graph.to_networkx() for graph in graphs]
    kernels = [
        (table @ table.T).toarray()
        for X in (
            graphs,
            in_networkx,
            [through_file("gexf")(graph) for graph in in_networkx],
            pyg.datasets.TUDataset(tmp_path, "MUTAG"),  # It finds the files there.
        )
        for table in [SubtreeHistogram().fit_transform(X)]
    ]
    for kernel in kernels[1:]:
        assert_array_equal(kernel, kernels[0])
