"""The Python blocks of the README and the manual run, in order, page by page."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if (
        blocks := re.findall(
            r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S
        )
    )
}


@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(PAGES[page]), page, "exec"), {})


@pytest.mark.parametrize(
    "package",
    ["graph", "features/_fingerprint", "matching", "ridge", "submersion", "supergraph"],
)
def test_the_map_for_contributors_names_every_file_and_no_other(package):
    page = (ROOT / "docs" / "contributing.md").read_text("utf-8")
    section = page.split(f"in `{package}/`\n")[1].split("\n#")[0]
    folder = ROOT / "skgraphembed" / package
    files = {path.relative_to(folder).as_posix() for path in folder.rglob("*.py")}
    assert set(re.findall(r"`([\w/]+\.py)`", section)) == files - {
        "__init__.py",
        "_adapters/__init__.py",
    }
