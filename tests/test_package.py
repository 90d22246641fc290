"""Rules that hold for the package as a whole."""

import ast
import doctest
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import skgraphembed
from skgraphembed.graph import Schema
from skgraphembed.supergraph import TreeUnion

ROOT = Path(skgraphembed.__file__).parent
LAYERS = [
    {"_utils"},
    {"graph"},
    {"preprocessing"},
    {"features"},
    {"matching"},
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


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == 2:
            yield (node.module or "").split(".")[0]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            assert not node.module.startswith("skgraphembed"), path


def test_imports_run_one_way():
    layer = {name: i for i, names in enumerate(LAYERS) for name in names}
    for path in ROOT.glob("*/*.py"):
        for package in imported_packages(path):
            assert layer[package] < layer[path.parent.name], (path, package)


def test_importing_loads_no_compiler_and_no_optional_package():
    code = "\n".join(f"from skgraphembed{module} import *" for module in PUBLIC)
    code += "\nimport sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "skgraphembed.supergraph" in loaded
    assert not {"numba", "networkx", "matplotlib", "skimage", "PIL"} & set(loaded)


@pytest.mark.parametrize("path", OBJECTS)
def test_a_public_object_is_in_the_reference(path):
    assert path in REFERENCE


@pytest.mark.parametrize("path", OBJECTS)
def test_a_public_object_has_examples_that_run(path):
    # Collecting doctests by module would miss classes, which carry their public paths.
    examples = doctest.DocTestFinder().find(OBJECTS[path], module=False, globs={})
    runner = doctest.DocTestRunner(
        optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    assert ">>>" in OBJECTS[path].__doc__
    assert sum(runner.run(example).failed for example in examples) == 0
