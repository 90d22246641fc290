import re

import skgraphembed

project = "skgraphembed"
author = "The skgraphembed developers"
release = skgraphembed.__version__

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "examples", "_templates"]
templates_path = ["_templates"]
html_theme = "furo"
html_show_copyright = False

myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "gallery",
    "within_subsection_order": "FileNameSortKey",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
}


def skip_routing(app, what, name, member, skip, options):
    """Leave out scikit-learn's metadata methods, which link to its own manual."""
    routing = name == "get_metadata_routing" or name.endswith("_request")
    return True if routing else None


def drop_outside_links(app, what, name, member, options, lines):
    """Inherited docstrings cite pages of scikit-learn's manual, which is not here."""
    lines[:] = [re.sub(r":(?:ref|term):`([^`<]*)[^`]*`", r"\1", line) for line in lines]


def setup(app):
    app.connect("autodoc-skip-member", skip_routing)
    app.connect("autodoc-process-docstring", drop_outside_links)
