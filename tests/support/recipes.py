"""The code blocks of the docs."""

import re

from tests.support.program import ROOT


def blocks(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text(), re.M | re.S)


def recipe(name, language):
    found = blocks(ROOT / f"docs/recipes/{name}.md", language)
    assert found
    return found
