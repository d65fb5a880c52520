"""The workflows and the links."""

import re
import subprocess

import pytest

from tests.support.program import ROOT
from tests.support.real import conda_package
from tests.support.recipes import blocks

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
WORKFLOWS = {path.name: path.read_text() for path in ROOT.glob(".github/workflows/*")}
WORKFLOWS |= {
    page.name: text for page in PAGES for text in blocks(page, "yaml") if "\njobs:" in text
}


@pytest.mark.parametrize("name", WORKFLOWS)
def test_actionlint(name):
    """As local actions, ours have their inputs checked too."""
    text = re.sub(r"OWNER/cudaenv/(\S+)@\S+", r"./\1", WORKFLOWS[name])
    command = [
        conda_package("actionlint") / "bin/actionlint",
        "-stdin-filename",
        ".github/workflows/ci.yml",
        "-",
    ]
    result = subprocess.run(command, input=text, text=True, cwd=ROOT, capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / file).read_text().lower(), re.M)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings
        ]
