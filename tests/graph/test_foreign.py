"""Real PyTorch Geometric and RDKit objects, where those packages are installed."""

import pytest

from skgraphembed import as_graphs
from skgraphembed.graph import read_graphs


def test_a_molecule_keeps_its_atoms_bonds_and_conformer():
    chem = pytest.importorskip("rdkit.Chem.AllChem")
    (acetate, sodium), schema = read_graphs(
        [chem.MolFromSmiles("CC(=O)[O-]"), chem.MolFromSmiles("[Na+]")]
    )
    assert acetate.labels[:, schema.roles.labels.index("element")].tolist() == [*"CCOO"]
    assert acetate.features.tolist() == [[0, 3], [0, 0], [0, 0], [-1, 0]]
    assert acetate.edge_labels[:, 0].tolist().count("DOUBLE") == 2
    assert (acetate.n_edges, sodium.n_edges) == (3, 0)

    ethanol = chem.MolFromSmiles("CCO")
    chem.Compute2DCoords(ethanol)
    assert (
        as_graphs([ethanol])[0].positions == ethanol.GetConformer().GetPositions()
    ).all()


@pytest.fixture
def pyg():
    return pytest.importorskip("torch"), pytest.importorskip("torch_geometric.data")


def test_pyg_data_keeps_its_attributes_but_not_its_target(pyg):
    torch, data = pyg
    sample = data.Data(
        x=torch.arange(8.0).reshape(4, 2).requires_grad_(),
        z=torch.tensor([6, 6, 8, 1]),
        pos=torch.eye(4)[:, :3],
        edge_index=torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]),
        edge_weight=torch.tensor([2.0, 2.0, 3.0, 3.0]),
        edge_attr=torch.tensor([[1.0, 0], [1, 0], [0, 1], [0, 1]]),
        y=torch.tensor([1, 1, 1, 1]),
    )
    (graph,) = as_graphs([sample])
    assert (graph.n_nodes, graph.n_edges, graph.directed) == (4, 2, False)
    assert graph.features[2].tolist() == [4, 5, 8]
    assert graph.labels.ravel().tolist() == [6, 6, 8, 1]
    assert graph.positions.shape == (4, 3)
    assert graph.adjacency.data.tolist() == [2, 2, 3, 3]
    assert graph.edge_features.tolist() == [[1, 0], [1, 0], [0, 1], [0, 1]]


def test_pyg_direction_counts_weights_too(pyg):
    torch, data = pyg
    both = torch.tensor([[0, 1], [1, 0]])
    one_way, uneven = as_graphs(
        [
            data.Data(edge_index=both[:, :1], num_nodes=3),
            data.Data(edge_index=both, edge_weight=torch.tensor([1.0, 2]), num_nodes=2),
        ]
    )
    assert (one_way.n_nodes, one_way.n_edges, one_way.directed) == (3, 1, True)
    assert uneven.adjacency.toarray().tolist() == [[0, 1], [2, 0]]


def test_a_target_sized_attribute_of_a_one_node_graph_is_not_a_node_attribute(pyg):
    torch, data = pyg
    samples = [
        data.Data(x=torch.ones(n, 2), idx=torch.tensor([n]), name="a") for n in (1, 3)
    ]
    assert [g.features.shape for g in as_graphs(samples)] == [(1, 2), (3, 2)]
