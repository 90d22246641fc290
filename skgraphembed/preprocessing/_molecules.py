"""SMILES strings and RDKit molecules as graphs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._utils import check_number, check_option, require
from ..graph import (
    Graph,
    GraphTransformer,
    Record,
    Roles,
    SampleNames,
    each,
    graphs_from_records,
    list_samples,
)

AtomProperties = Sequence[str] | Mapping[str, Callable[[Any], Any]] | None

_EMBEDDING_SEED = 1


class MoleculeGraph(GraphTransformer):
    """Turn SMILES strings or RDKit molecules into graphs of atoms and bonds.

    A graph depends on the molecule alone, not on how it was written, so a model that
    was fitted on SMILES scores the molecules of an SDF file. Atoms are labelled by
    element, aromaticity, charge, hydrogens, isotope and CIP chirality; bonds by type
    and CIP configuration. ``node_ids`` are the atoms' indices in your molecule. Needs
    the ``chem`` extra.

    Parameters
    ----------
    hydrogens : bool, default=False
        Whether every hydrogen is a node, rather than counted on its atom. Those that
        your molecule lacks follow its own atoms.
    conformer : None, int or "embed", default=None
        The positions of the atoms: none; those of the conformer with this id, even a
        drawing; or 3-D ones from RDKit's ETKDG, the same for every spelling.
    atom_properties : list of str, or dict of callable, optional
        More attributes: the names of properties that are set on the atoms, or for each
        new name a function of an ``Atom``. They take their roles as in
        :class:`GraphConverter`.

    Attributes
    ----------
    roles_ : Roles
        The attributes that make up each part of a graph.

    Examples
    --------
    >>> from skgraphembed.preprocessing import MoleculeGraph
    >>> MoleculeGraph().fit_transform(["CCO", "c1ccccc1"])[1]
    Graph(6 nodes, 6 edges, features, labels, edge_labels)
    >>> step = MoleculeGraph(hydrogens=True, conformer="embed")
    >>> step.fit_transform(["CCO"])[0].positions.shape
    (9, 3)
    """

    roles_: Roles

    def __init__(
        self,
        *,
        hydrogens: bool = False,
        conformer: int | str | None = None,
        atom_properties: AtomProperties = None,
    ) -> None:
        self.hydrogens = hydrogens
        self.conformer = conformer
        self.atom_properties = atom_properties

    def _read(self, X: Any, *, reset: bool) -> list[Graph]:
        check_option("hydrogens", self.hydrogens, (False, True))
        check_number(
            "conformer", self.conformer, integer=True, low=0, also=[None, "embed"]
        )
        samples = list_samples(X)
        names = SampleNames("X", len(samples))
        graphs, roles = graphs_from_records(
            [self._record(samples, names)],
            names,
            None if reset else self.roles_,
            after_fit=not reset,
        )
        if reset:
            self.roles_ = roles
        return graphs

    def _transform(self, samples: list[Graph]) -> list[Graph]:
        return samples

    def _record(self, samples: list[Any], names: Sequence[str]) -> Record:
        require("rdkit", "chem")
        from ..graph._adapters._rdkit import molecule_record

        molecules, ids = zip(*each(self._prepare, samples, names), strict=True)
        record = molecule_record(molecules, ids, names)
        readers = self._property_readers()
        if clash := readers.keys() & {*record.nodes, "pos"}:
            raise ValueError(f"atom_properties cannot be called {min(clash)!r}.")
        if self.conformer is not None:
            readers["pos"] = self._positions
        extra = {
            key: [value for values in each(read, molecules, names) for value in values]
            for key, read in readers.items()
        }
        return record._replace(nodes={**record.nodes, **extra})

    def _prepare(self, sample: Any) -> tuple[Any, Sequence[int]]:
        """A molecule with the hydrogens that are wanted, and its atoms' ids."""
        from rdkit import Chem

        from ..graph._adapters._rdkit import standard_form

        molecule = _parse(sample) if isinstance(sample, str) else sample
        if not isinstance(molecule, Chem.Mol):
            raise ValueError(
                f"{sample!r} is neither a SMILES string nor an RDKit molecule. Drop "
                "it, and its target."
            )
        heavy, ids = standard_form(molecule)
        if not self.hydrogens:
            return heavy, ids
        # Hydrogens that are there already keep their coordinates and properties.
        full = molecule if len(ids) < molecule.GetNumAtoms() else heavy
        Chem.SanitizeMol(full := Chem.Mol(full))
        full = Chem.AddHs(full, addCoords=True)
        return full, range(full.GetNumAtoms())

    def _positions(self, molecule: Any) -> Any:
        if self.conformer == "embed":
            return _embed(molecule)
        ids = [conformer.GetId() for conformer in molecule.GetConformers()]
        if self.conformer not in ids:
            raise ValueError(
                f"it has no conformer {self.conformer}; its conformers are {ids}. Pass "
                "conformer=None, or 'embed' to make one."
            )
        return molecule.GetConformer(int(self.conformer or 0)).GetPositions()

    def _property_readers(self) -> dict[str, Callable[[Any], Any]]:
        """For each custom attribute, what gives its values over a molecule's atoms."""
        chosen = self.atom_properties or ()
        if isinstance(chosen, list | tuple) and all(isinstance(x, str) for x in chosen):
            chosen = {name: _stored_property(name) for name in chosen}
        if not isinstance(chosen, Mapping) or not all(map(callable, chosen.values())):
            raise ValueError(
                "atom_properties must be a list of names, or a dict of functions of an "
                f"atom; got {chosen!r}."
            )
        return {str(name): _over_atoms(read) for name, read in chosen.items()}


def _parse(smiles: str) -> Any:
    from rdkit import Chem, rdBase

    options: Any = Chem.SmilesParserParams()
    options.parseName = False  # Or else "CC O" would be ethane, called "O".
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles.strip(), options)
        if molecule is not None and molecule.GetNumAtoms():
            return molecule
        options.sanitize = options.removeHs = False
        molecule = Chem.MolFromSmiles(smiles.strip(), options)
        problems = Chem.DetectChemistryProblems(molecule) if molecule else ()
    cause = f" ({problems[0].Message()})" if len(problems) else ""
    raise ValueError(f"{smiles!r} is not valid SMILES{cause}. Repair or drop it.")


def _embed(molecule: Any) -> Any:
    """Coordinates in 3-D, which are made for the atoms in their canonical order."""
    from rdkit import Chem, rdBase
    from rdkit.Chem.rdDistGeom import EmbedMolecule

    options: Any = Chem.SmilesParserParams()
    options.removeHs = False
    smiles = Chem.MolToSmiles(written := Chem.Mol(molecule))
    order = list(written.GetPropsAsDict(True, True)["_smilesAtomOutputOrder"])
    whole = Chem.AddHs(Chem.MolFromSmiles(smiles, options))
    with rdBase.BlockLogs():
        if EmbedMolecule(whole, randomSeed=_EMBEDDING_SEED, useRandomCoords=True) < 0:
            raise ValueError(f"RDKit finds no conformer of {smiles}. Drop it.")
    rows = dict(zip(order, whole.GetConformer().GetPositions(), strict=False))
    return [rows[index] for index in range(len(order))]


def _stored_property(name: str) -> Callable[[Any], Any]:
    def read(atom: Any) -> Any:
        if not atom.HasProp(name):
            raise ValueError(f"its atom {atom.GetIdx()} has no property {name!r}.")
        return atom.GetPropsAsDict(True, True)[name]

    return read


def _over_atoms(read: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    return lambda molecule: list(map(read, molecule.GetAtoms()))
