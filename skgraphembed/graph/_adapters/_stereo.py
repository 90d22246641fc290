"""The stereochemistry of RDKit's molecules, by the rules of Cahn, Ingold and Prelog.

RDKit's own tags follow the order of the atoms, and the CIP codes that it keeps are
approximate, and go stale when a molecule is edited. So the codes are assigned anew.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from rdkit import Chem

from ..._utils import group_of_row
from .._graph import object_array
from .._pack import split_nodes
from ._each import each

# R and S are the turns of the neighbours in the order of their CIP priority.
_CHIRALITY = {
    "": "CHI_UNSPECIFIED",
    "R": "CHI_TETRAHEDRAL_CW",
    "S": "CHI_TETRAHEDRAL_CCW",
}
_STEREO = {"": "STEREONONE", "E": "STEREOE", "Z": "STEREOZ"}
_MAX_CIP_STEPS = 1_250_000  # About a second, says RDKit; a few cages never finish.
_CARBON, _NEON = 6, 10


class Atoms(NamedTuple):
    """What tells which atoms can be stereocentres."""

    elements: np.ndarray
    n_hydrogens: np.ndarray
    aromatic: np.ndarray


def _cip_codes(
    molecule: Any, atoms: list[int], bonds: list[list[int]]
) -> tuple[list[str], list[str]]:
    """The CIP descriptors of some atoms and bonds; empty where there is none."""
    unspecified = Chem.BondStereo.STEREOANY
    if not any(molecule.GetAtomWithIdx(i).GetChiralTag() for i in atoms) and not any(
        molecule.GetBondBetweenAtoms(*ends).GetStereo() > unspecified for ends in bonds
    ):
        return [""] * len(atoms), [""] * len(bonds)
    labelled = Chem.Mol(molecule, True)
    try:
        Chem.AssignCIPLabels(labelled, maxRecursiveIterations=_MAX_CIP_STEPS)
    except RuntimeError as error:
        raise ValueError(
            f"RDKit cannot label its stereocentres ({error}). Apply "
            "Chem.RemoveStereochemistry to it."
        ) from None

    def code(item: Any) -> str:
        return item.GetProp("_CIPCode").upper() if item.HasProp("_CIPCode") else ""

    return (
        [code(labelled.GetAtomWithIdx(index)) for index in atoms],
        [code(labelled.GetBondBetweenAtoms(*ends)) for ends in bonds],
    )


def _all_codes(
    molecules: Sequence[Any],
    names: Sequence[str],
    offsets: np.ndarray,
    atoms: np.ndarray,
    bonds: np.ndarray,
) -> tuple[list[str], list[str]]:
    """The CIP descriptors of some `atoms` and `bonds`, counted over all molecules."""
    owners = group_of_row(offsets)
    atom_lists, bond_lists = (
        split_nodes(
            items - offsets[owners[items]],
            np.searchsorted(owners[firsts], np.arange(len(offsets))),
        )
        for items, firsts in [(atoms, atoms), (bonds, bonds[:, 0])]
    )
    codes = each(
        lambda task: _cip_codes(task[0], task[1].tolist(), task[2].tolist()),
        zip(molecules, atom_lists, bond_lists, strict=True),
        names,
    )
    return (
        [code for found, _ in codes for code in found],
        [code for _, found in codes for code in found],
    )


def stereochemistry(
    molecules: Sequence[Any],
    names: Sequence[str],
    offsets: np.ndarray,
    atoms: Atoms,
    ends: np.ndarray,
    kind: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The configuration of each atom and bond, of molecules laid end to end."""
    elements, n_hydrogens, aromatic = atoms
    degrees = np.bincount(ends.ravel(), minlength=offsets[-1])
    # A lone pair can be a centre's fourth group, but not beside a nitrogen's hydrogen.
    has_pair = (elements > _NEON) | (elements != _CARBON) & (n_hydrogens == 0)
    n_groups = degrees + n_hydrogens + has_pair
    centers = np.flatnonzero((n_groups > 3) & (n_hydrogens < 2) & ~aromatic)
    doubles = np.flatnonzero((kind == "DOUBLE") & (degrees[ends] > 1).all(axis=1))
    turns, sides = _all_codes(molecules, names, offsets, centers, ends[doubles])
    chirality = object_array([_CHIRALITY[""]]).repeat(offsets[-1])
    chirality[centers] = [_CHIRALITY.get(code, _CHIRALITY[""]) for code in turns]
    stereo = object_array([_STEREO[""]]).repeat(len(kind))
    stereo[doubles] = [_STEREO.get(code, _STEREO[""]) for code in sides]
    return chirality, stereo
