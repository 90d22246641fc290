"""Molecules of RDKit, in a form that does not depend on how they were written.

A call into RDKit costs far more than what it returns, so whatever can be is asked of
the whole molecule, and rare properties only of the atoms that may have them.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from rdkit import Chem, rdBase

from ..._utils import group_of_row, make_offsets
from .._graph import object_array
from .._record import COUNT, LABEL, Conventions, Record
from .._schema import Schema
from ._each import each
from ._stereo import Atoms, stereochemistry

_CONVENTIONS: Conventions = {
    **{("node", key): LABEL for key in ("aromatic", "chirality", "element", "isotope")},
    **{("node", key): COUNT for key in ("charge", "hydrogens")},
    **{("edge", key): LABEL for key in ("bond", "stereo")},
}
_BOND_OF_ORDER = {1.0: "SINGLE", 1.5: "AROMATIC", 2.0: "DOUBLE", 3.0: "TRIPLE"}
_MAX_MATRIX_ATOMS = 200  # Beyond this, a matrix of bonds costs more than a list.
_UPPER = ~np.tri(_MAX_MATRIX_ATOMS, dtype=bool)
_N_ELEMENTS = 119  # The dummy atom is element 0.
_SYMBOLS = object_array(
    map(Chem.GetPeriodicTable().GetElementSymbol, range(_N_ELEMENTS))
)
# What every aromatic ring has when kekulized: a double bond in it, or one out of it.
_CONJUGATED = Chem.MolFromSmarts("[$(*(=[!D1])~[!X4]),$(*(=*)(~[!X4])~[!X4])]")
_AROMATIZE = Chem.SANITIZE_SYMMRINGS | Chem.SANITIZE_SETAROMATICITY
_CHARGED_OR_ISOTOPE = Chem.MolFromSmarts("[!+0,!0]")
_PREFIX = "skgraphembed"  # of the properties that are set in passing


def standard_form(molecule: Any) -> tuple[Any, Sequence[int]]:
    """A sanitized molecule with implicit hydrogens, and its atoms' indices in this."""
    ids: Sequence[int] = range(molecule.GetNumAtoms())
    if molecule.NeedsUpdatePropertyCache():
        molecule = Chem.Mol(molecule)
        try:
            with rdBase.BlockLogs():
                Chem.SanitizeMol(molecule)
        except Chem.MolSanitizeException as error:
            raise ValueError(
                f"RDKit cannot sanitize it ({error}). Repair or drop the molecule."
            ) from None
        Chem.AssignStereochemistry(molecule, cleanIt=True)
    if molecule.GetNumHeavyAtoms() < len(ids):
        options: Any = Chem.RemoveHsParameters()
        molecule = Chem.Mol(molecule)
        for index in ids:
            molecule.GetAtomWithIdx(index).SetIntProp(_PREFIX, index)
        options.showWarnings, options.removeDummyNeighbors = False, True
        molecule = Chem.RemoveHs(molecule, options)
        ids = [atom.GetIntProp(_PREFIX) for atom in molecule.GetAtoms()]
    return molecule, ids


def _bond_orders(molecule: Any) -> np.ndarray:
    """The matrix of bond orders, without the copy that RDKit leaves on the molecule."""
    had_any = molecule.HasProp("__computedProps")
    orders = Chem.GetAdjacencyMatrix(molecule, True, 0, True, _PREFIX)
    molecule.ClearProp(_PREFIX + "AdjacencyMatrixBO")
    if not had_any:
        molecule.ClearProp("__computedProps")
    return orders


def _bonds(molecule: Any) -> tuple[np.ndarray, list[str]]:
    """Each bond's place in a matrix over the atoms, and its type."""
    n_atoms, n_bonds = molecule.GetNumAtoms(), molecule.GetNumBonds()
    if 0 < n_atoms <= _MAX_MATRIX_ATOMS:
        orders = _bond_orders(molecule)
        bonded = orders.astype(bool)
        places = (bonded & _UPPER[:n_atoms, :n_atoms]).ravel().nonzero()[0]
        kinds: list[Any] = list(map(_BOND_OF_ORDER.get, orders.take(places).tolist()))
        # Dative bonds, and those without an order, are not in the matrix both ways.
        if np.count_nonzero(bonded) == 2 * n_bonds and all(kinds):
            return places, kinds
    bonds = list(map(molecule.GetBondWithIdx, range(n_bonds)))
    ends = [bond.GetBeginAtomIdx() * n_atoms + bond.GetEndAtomIdx() for bond in bonds]
    return np.array(ends, np.int64), [bond.GetBondType().name for bond in bonds]


class _Answers(NamedTuple):
    """What RDKit says of one molecule."""

    numbers: bytes  # atomic
    hydrogens: bytes
    rare: list[tuple[int, int, int]]  # the index, charge and isotope of a few atoms
    places: np.ndarray
    kinds: list[str]


def _ask(molecule: Any) -> _Answers:
    places, kinds = _bonds(molecule)
    may_be_kekulized = "AROMATIC" not in kinds and "DOUBLE" in kinds
    if may_be_kekulized and molecule.HasSubstructMatch(_CONJUGATED):
        Chem.SanitizeMol(molecule := Chem.Mol(molecule, True), _AROMATIZE)
        places, kinds = _bonds(molecule)
    n_atoms = molecule.GetNumAtoms()
    atoms = list(map(molecule.GetAtomWithIdx, range(n_atoms)))  # faster than GetAtoms
    rare = molecule.GetSubstructMatches(
        _CHARGED_OR_ISOTOPE, False, False, False, n_atoms
    )
    return _Answers(
        bytes(map(Chem.Atom.GetAtomicNum, atoms)),
        bytes(map(Chem.Atom.GetTotalNumHs, atoms)),
        [(i, atoms[i].GetFormalCharge(), atoms[i].GetIsotope()) for (i,) in rare],
        places,
        kinds,
    )


def molecule_record(
    molecules: Sequence[Any], ids: Sequence[Sequence[int]], names: Sequence[str]
) -> Record:
    """Read the atoms and bonds of sanitized molecules."""
    numbers, hydrogens, rare, places, kinds = zip(
        *each(_ask, molecules, names), strict=True
    )
    offsets, bond_offsets = (make_offsets(list(map(len, x))) for x in (numbers, kinds))
    owners = group_of_row(bond_offsets)
    own_ends = np.column_stack(
        np.divmod(np.concatenate(places), np.diff(offsets)[owners])
    )
    ends = own_ends + offsets[owners, None]
    kind = object_array(chain.from_iterable(kinds))

    elements = np.frombuffer(b"".join(numbers), np.uint8)
    n_hydrogens = np.frombuffer(b"".join(hydrogens), np.uint8).astype(np.int64)
    charges, isotopes = np.zeros((2, offsets[-1]), np.int64)
    for start, atoms in zip(offsets.tolist(), rare, strict=False):
        for index, charge, isotope in atoms:
            charges[start + index], isotopes[start + index] = charge, isotope
    aromatic = np.zeros(offsets[-1], bool)
    aromatic[ends[kind == "AROMATIC"]] = True

    chirality, stereo = stereochemistry(
        molecules, names, offsets, Atoms(elements, n_hydrogens, aromatic), ends, kind
    )
    nodes = {
        "aromatic": aromatic,
        "charge": charges,
        "chirality": chirality,
        "element": _SYMBOLS[elements],
        "hydrogens": n_hydrogens,
        "isotope": isotopes,
    }
    return Record(
        list(chain.from_iterable(ids)),
        own_ends[:, 0],
        own_ends[:, 1],
        False,
        nodes,
        {"bond": kind, "stereo": stereo},
        _CONVENTIONS,
        {"node": np.diff(offsets).tolist(), "edge": np.diff(bond_offsets).tolist()},
    )


def _positions(molecule: Any, takes_drawing: bool) -> Any:
    if molecule.GetNumConformers() and (
        takes_drawing or molecule.GetConformer().Is3D()
    ):
        return molecule.GetConformer().GetPositions()
    return [None] * molecule.GetNumAtoms()


def from_rdkit(
    molecules: Sequence[Any], names: Sequence[str], schema: Schema | None
) -> list[Record]:
    """Read molecules, with the coordinates of a first conformer that is no drawing."""
    extra: dict[str, list[Any]] = {}
    if is_literal := schema is not None and schema.literal_molecules:
        ids: Any = [range(molecule.GetNumAtoms()) for molecule in molecules]
        atoms = (atom for molecule in molecules for atom in molecule.GetAtoms())
        extra["chirality"] = [atom.GetChiralTag().name for atom in atoms]
    else:
        molecules, ids = zip(*each(standard_form, molecules, names), strict=True)
    record = molecule_record(molecules, ids, names)
    if any(molecule.GetNumConformers() for molecule in molecules):
        rows = [
            row for molecule in molecules for row in _positions(molecule, is_literal)
        ]
        extra |= {"pos": rows} if any(row is not None for row in rows) else {}
    return [record._replace(nodes={**record.nodes, **extra})]
