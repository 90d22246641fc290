"""Rules that hold for the package as a whole."""

import ast
import doctest
import inspect
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

import skgraphembed
from skgraphembed._utils import _format1
from skgraphembed.graph import Schema
from skgraphembed.matching import _engine
from skgraphembed.supergraph import TreeUnion

ROOT = Path(skgraphembed.__file__).parent
LAYERS = [
    {"_utils"},
    {"graph"},
    {"preprocessing"},
    {"features"},
    {"matching"},
    {"ridge"},
    {"submersion"},
    {"supergraph"},
    {"inspection", "datasets", "plot"},
]
PUBLIC = [
    "",
    ".datasets",
    ".features",
    ".inspection",
    ".matching",
    ".plot",
    ".preprocessing",
]
REFERENCE = (Path(__file__).parents[1] / "docs" / "api.rst").read_text().split()
OBJECTS = {
    f"{suffix}.{name}".lstrip("."): getattr(module, name)
    for suffix in PUBLIC
    for module in [import_module(f"skgraphembed{suffix}")]
    for name in module.__all__
} | {"graph.Schema": Schema, "supergraph.TreeUnion": TreeUnion}


def imports(path):
    """The names that a source file takes from the package, as tuples of their parts."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.relative_to(ROOT).parts[: -node.level]
            module = node.module.split(".") if node.module else []
            yield from ((*base, *module, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.module.startswith("skgraphembed"), path


SOURCES = {path.relative_to(ROOT).parts: path for path in ROOT.glob("*/**/*.py")}


def test_imports_run_one_way():
    layer = {name: i for i, names in enumerate(LAYERS) for name in names}
    for (home, *_), path in SOURCES.items():
        for package, *_ in imports(path):
            assert package == home or layer[package] < layer[home], (path, package)


def test_no_modules_import_each_other_in_a_circle():
    modules = {(*parts[:-1], path.stem): path for parts, path in SOURCES.items()}
    needs = {m: {name[:-1] for name in imports(path)} for m, path in modules.items()}
    assert len(list(TopologicalSorter(needs).static_order())) >= len(modules)


def test_the_engine_is_entered_by_its_door_alone():
    engine = "matching", "_engine"
    outside = [path for parts, path in SOURCES.items() if parts[:2] != engine]
    names = {
        name[2:] for path in outside for name in imports(path) if name[:2] == engine
    }
    assert ("Budget",) in names
    assert names <= {(), *zip(_engine.__all__)}


def test_the_reader_of_format_1_is_a_leaf():
    assert not list(imports(Path(_format1.__file__)))
    users = [
        p.name for p in SOURCES.values() if any("_format1" in n for n in imports(p))
    ]
    assert users == ["_persistence.py"]


def test_importing_loads_no_compiler_and_no_optional_package():
    code = "\n".join(f"from skgraphembed{module} import *" for module in PUBLIC)
    code += "\nimport sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "skgraphembed.supergraph" in loaded
    optional = "numba networkx matplotlib skimage PIL rdkit torch igraph rustworkx"
    assert not set(optional.split()) & set(loaded)


@pytest.mark.parametrize("path", OBJECTS)
def test_a_public_object_is_in_the_reference(path):
    assert path in REFERENCE


@pytest.mark.parametrize("path", OBJECTS)
def test_signatures_need_no_optional_library(path):
    public = OBJECTS[path]
    methods = inspect.getmembers(public, inspect.isfunction)
    for function in public, *dict(methods).values():
        assert str(inspect.signature(function)).startswith("(")


@pytest.mark.parametrize("path", OBJECTS)
def test_a_public_object_has_examples_that_run(path):
    if path.endswith("MoleculeGraph"):
        pytest.importorskip("rdkit")
    # Collecting doctests by module would miss classes, which carry their public paths.
    examples = doctest.DocTestFinder().find(OBJECTS[path], module=False, globs={})
    runner = doctest.DocTestRunner(
        optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    assert ">>>" in OBJECTS[path].__doc__
    assert sum(runner.run(example).failed for example in examples) == 0
