"""RDKit molecules, where RDKit is installed."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skgraphembed import SubmersionEmbedder, as_graphs
from skgraphembed.features import SubtreeHistogram
from skgraphembed.graph import read_graphs
from tests.strategies import contents, named

Chem = pytest.importorskip("rdkit.Chem.AllChem")

DISTINCT = [
    "C[C@H](N)C(=O)O",
    "C[C@@H](N)C(=O)O",
    "CC(N)C(=O)O",
    "CC(N)C(=O)[O-]",
    "CC([NH3+])C(=O)O",
    "[13CH3]C(N)C(=O)O",
    "[2H]C(C)(N)C(=O)O",
    "C/C=C/Cl",
    r"C/C=C\Cl",
    "CC=CCl",
    "[H]/N=C(/C)CC",
    r"[H]/N=C(\C)CC",
    "C[C@H]1CC[C@@H](O)CC1",
    "C[C@H]1CC[C@H](O)CC1",
    "C[S@](=O)c1ccccc1",
    "C[S@@](=O)c1ccccc1",
    "C[P@](CC)c1ccccc1",
    "C[P@@](CC)c1ccccc1",
    "O=c1cc[nH]cc1",
    "Oc1ccncc1",
    "S=c1[nH][nH]c(=S)s1",
    "c1ccc2[nH]ccc2c1",
    "C[CH2]",
    "CC",
    "[Fe+2]",
    "[Fe+3]",
    "[H+].[Cl-]",
    "N->[Pt](<-N)(Cl)Cl",
    "*C(=O)O",
]


def molecules(smiles):
    return [Chem.MolFromSmiles(text) for text in smiles]


def kekulized(molecule, clear_flags):
    Chem.Kekulize(molecule := Chem.Mol(molecule), clear_flags)
    return molecule


def through_mol_file(molecule):
    return Chem.MolFromMolBlock(Chem.MolToMolBlock(molecule), removeHs=False)


def half_sanitized(molecule):
    molecule = Chem.MolFromSmiles(
        Chem.MolToSmiles(molecule, kekuleSmiles=True), sanitize=False
    )
    molecule.UpdatePropertyCache()
    Chem.AssignStereochemistry(molecule)
    return molecule


REWRITES = [
    half_sanitized,
    Chem.AddHs,
    through_mol_file,
    lambda molecule: through_mol_file(Chem.AddHs(molecule)),
    lambda molecule: kekulized(molecule, True),
    lambda molecule: kekulized(molecule, False),
    lambda molecule: pickle.loads(pickle.dumps(molecule)),
    lambda molecule: Chem.MolFromSmiles(Chem.MolToSmiles(molecule), sanitize=False),
]


def respelled(smiles, seed):
    (text,) = Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 1, seed)
    return Chem.MolFromSmiles(text)


@pytest.fixture(scope="module")
def models():
    X, y = molecules(DISTINCT), np.arange(len(DISTINCT)) % 2
    return SubtreeHistogram().fit(X), SubmersionEmbedder(random_state=0).fit(X, y)


def test_different_molecules_have_different_histograms(models):
    rows = models[0].transform(molecules(DISTINCT)).toarray()
    assert len(np.unique(rows, axis=0)) == len(DISTINCT)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rewrite", REWRITES)
@given(seed=st.integers(1, 10**6))
def test_a_molecule_is_the_same_however_it_is_written(models, rewrite, seed):
    histogram, classifier = models
    X = molecules(DISTINCT)
    rewritten = [rewrite(respelled(smiles, seed)) for smiles in DISTINCT]
    assert (histogram.transform(rewritten) != histogram.transform(X)).nnz == 0
    expected = classifier.predict_proba(X)
    assert_allclose(classifier.predict_proba(rewritten), expected, atol=1e-6)


@pytest.mark.parametrize("smiles", [*DISTINCT, "C" * 250 + "=C", "C$C"])
def test_atoms_and_bonds_are_as_rdkit_gives_them_one_by_one(smiles):
    molecule = Chem.MolFromSmiles(smiles)
    (graph,) = as_graphs([molecule])
    for key, ask in {
        "element": Chem.Atom.GetSymbol,
        "aromatic": Chem.Atom.GetIsAromatic,
        "charge": Chem.Atom.GetFormalCharge,
        "hydrogens": Chem.Atom.GetTotalNumHs,
        "isotope": Chem.Atom.GetIsotope,
    }.items():
        assert named(graph, "labels", key) == list(map(ask, molecule.GetAtoms()))
    assert graph.features.T.tolist() == [
        named(graph, "labels", key) for key in ("charge", "hydrogens")
    ]
    assert {
        ends: parts["edge_labels"][0]
        for ends, (_, parts) in contents(graph)["edges"].items()
    } == {
        ends[::step]: bond.GetBondType().name
        for bond in molecule.GetBonds()
        for ends in [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx())]
        for step in (1, -1)
    }


def test_chirality_is_the_cip_code_even_after_an_edit():
    alanine = Chem.MolFromSmiles("N[C@@H](C)C(=O)O")  # L, which is S
    mirrored = Chem.Mol(alanine)
    mirrored.GetAtomWithIdx(1).InvertChirality()  # This leaves RDKit's own code stale.
    turns = [named(g, "labels", "chirality")[1] for g in as_graphs([alanine, mirrored])]
    assert turns == ["CHI_TETRAHEDRAL_CCW", "CHI_TETRAHEDRAL_CW"]


def test_reading_leaves_no_trace_on_a_molecule():
    X = [rewrite(Chem.MolFromSmiles("C[C@H](N)c1ccccc1")) for rewrite in REWRITES]

    def traces():
        everything = Chem.PropertyPickleOptions.AllProps
        return [(m.ToBinary(everything), list(m.GetPropNames(True, True))) for m in X]

    before = traces()
    as_graphs(X)
    assert traces() == before


def test_only_a_conformer_in_space_gives_positions_and_ids_are_the_atoms_own():
    options = Chem.SmilesParserParams()
    options.removeHs = False
    water = Chem.MolFromSmiles("[H]O[H]", options)
    Chem.Compute2DCoords(water)
    assert as_graphs([water])[0].positions is None
    Chem.EmbedMolecule(water, randomSeed=1)
    (graph,) = as_graphs([water])
    assert graph.node_ids == (1,)
    assert_allclose(graph.positions, water.GetConformer().GetPositions()[[1]])
    with pytest.raises(ValueError, match=r"X\[1\].*'pos'.*positions=None"):
        as_graphs([water, Chem.MolFromSmiles("O")])


def test_an_impossible_molecule_is_named():
    impossible = Chem.MolFromSmiles("CF(C)C", sanitize=False)
    with pytest.raises(ValueError, match=r"X\[1\].*valence"):
        as_graphs([Chem.MolFromSmiles("C"), impossible])


def test_counts_of_an_atom_do_not_split_its_element():
    schema = read_graphs(molecules(DISTINCT))[1]
    counts = [schema.roles.labels[column] for column in schema.count_labels]
    assert counts == ["charge", "hydrogens"]


def test_a_molecule_without_atoms_is_an_empty_graph():
    graphs = as_graphs([Chem.Mol(), Chem.MolFromSmiles("CO"), Chem.Mol()])
    assert [graph.n_nodes for graph in graphs] == [0, 2, 0]
    assert as_graphs([Chem.Mol()])[0].n_nodes == 0
