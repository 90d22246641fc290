import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.pipeline import make_pipeline

from skgraphembed import SubmersionEmbedder, as_graphs
from skgraphembed.inspection import node_importance
from skgraphembed.preprocessing import MoleculeGraph
from tests.contract.stored import ALCOHOLS, ARENES, molecules
from tests.strategies import contents, named

Chem = pytest.importorskip("rdkit.Chem.AllChem")

SMILES, CLASSES = ALCOHOLS + ARENES, [0] * len(ALCOHOLS) + [1] * len(ARENES)


@pytest.mark.parametrize(
    "container", [list, np.array, pd.Series, pd.DataFrame, molecules]
)
def test_smiles_give_the_graphs_of_their_molecules(container):
    graphs = MoleculeGraph().fit_transform(container(SMILES))
    assert [*map(contents, graphs)] == [*map(contents, as_graphs(molecules(SMILES)))]


@pytest.mark.filterwarnings("error")
def test_a_model_of_smiles_scores_an_sdf_file(tmp_path):
    model = make_pipeline(MoleculeGraph(), SubmersionEmbedder()).fit(SMILES, CLASSES)
    path = str(tmp_path / "library.sdf")
    with Chem.SDWriter(path) as writer:
        for index, molecule in enumerate(map(Chem.AddHs, molecules(SMILES))):
            if index % 2:  # The others are written as drawings.
                Chem.EmbedMolecule(molecule, randomSeed=1)
            writer.write(molecule)
    for scorer in model, model[-1]:
        scores = scorer.predict_proba(Chem.SDMolSupplier(path, removeHs=False))
        assert_allclose(scores, model.predict_proba(SMILES), atol=1e-9)
    assert [len(x) for x in node_importance(model, ["CCO", "c1ccccc1"])] == [3, 6]


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        ("C1CC", "'C1CC' is not valid SMILES"),
        ("CF(C)C", "valence"),
        ("CC O", "not valid SMILES"),
        ("", "not valid SMILES"),
        (None, "None is neither"),
        (np.nan, "nan is neither"),
    ],
)
def test_what_does_not_parse_is_named_with_its_index(sample, cause):
    with pytest.raises(ValueError, match=rf"X\[1\].*{cause}"):
        MoleculeGraph().fit([" CCO\n", sample])


def test_hydrogens_become_nodes_whether_or_not_they_were_atoms():
    ethanol = Chem.MolFromSmiles("CCO")
    graphs = MoleculeGraph(hydrogens=True).fit_transform(["CCO", Chem.AddHs(ethanol)])
    assert contents(graphs[0]) == contents(graphs[1])
    assert named(graphs[0], "labels", "element") == [*"CCOHHHHHH"]


def test_a_conformer_is_chosen_by_its_id():
    butanol = Chem.AddHs(Chem.MolFromSmiles("CCCCO"))
    Chem.EmbedMultipleConfs(butanol, 2, randomSeed=1)
    for hydrogens, n_atoms in (False, 5), (True, 15):
        step = MoleculeGraph(conformer=1, hydrogens=hydrogens)
        expected = butanol.GetConformer(1).GetPositions()[:n_atoms]
        assert_allclose(step.fit_transform([butanol])[0].positions, expected)
    with pytest.raises(ValueError, match=r"X\[1\].*no conformer 1"):
        step.transform([butanol, "CCO"])


@pytest.mark.parametrize("hydrogens", [False, True])
def test_an_embedding_has_real_bond_lengths_and_ignores_the_spelling(hydrogens):
    step = MoleculeGraph(conformer="embed", hydrogens=hydrogens)
    graphs = step.fit_transform(["NCC[C@H](C)O", "O[C@@H](C)CCN"])
    assert_allclose(*(np.sort(pdist(graph.positions)) for graph in graphs))
    for graph in graphs:
        rows, columns = graph.adjacency.nonzero()
        lengths = np.linalg.norm(
            graph.positions[rows] - graph.positions[columns], axis=1
        )
        assert 0.9 < lengths.min() < lengths.max() < 1.6


def test_custom_properties_are_read_and_keep_their_roles():
    step = MoleculeGraph(
        atom_properties={"mass": Chem.Atom.GetMass, "ring": Chem.Atom.IsInRing}
    )
    (graph,) = step.fit(["C1CC1O"]).transform(["CO"])
    assert named(graph, "features", "mass") == pytest.approx([12.011, 15.999])
    assert named(graph, "labels", "ring") == [False, False]

    methanol = Chem.AddHs(Chem.MolFromSmiles("CO"))
    for atom in methanol.GetAtoms():
        atom.SetDoubleProp("shift", atom.GetIdx() + 0.5)
    step = MoleculeGraph(atom_properties=["shift"])
    assert named(step.fit_transform([methanol])[0], "features", "shift") == [0.5, 1.5]
    with pytest.raises(ValueError, match=r"X\[0\].*atom 0 has no property 'shift'"):
        step.transform(["CO"])


@pytest.mark.parametrize(
    "options",
    [
        {"hydrogens": "yes"},
        {"conformer": "first"},
        {"atom_properties": "shift"},
        {"atom_properties": {"element": len}},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        MoleculeGraph(**options).fit(["CO"])
