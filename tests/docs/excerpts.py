"""Checks that each block of code in the manual is an excerpt of an example, and so compiles and runs.

An excerpt is a run of whole lines, which may have lost the indentation that they share.
"""

import re
import textwrap
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^ *```(?:cpp|c\+\+|python|ts) *\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def is_excerpt(block, source):
    wanted = textwrap.dedent(block).splitlines()
    lines = source.splitlines(keepends=True)
    runs = ("".join(lines[at : at + len(wanted)]) for at in range(len(lines)))
    return any(textwrap.dedent(run).splitlines() == wanted for run in runs)


def strays(page, sources):
    """The line number of each block that no source holds."""
    return [
        page.count("\n", 0, block.start()) + 1
        for block in BLOCK.finditer(page)
        if not any(is_excerpt(block[1], source) for source in sources)
    ]


class Excerpts(unittest.TestCase):
    def test_a_block_that_differs_from_its_example_is_found(self):
        source = "int main() {\n  one();\n  two();\n}\n"
        page = "```cpp\none();\ntwo();\n```\n```cpp\ntwo();\none();\n```\n```cpp\nne();\n```\n"
        self.assertEqual(strays(page, [source]), [5, 9])

    def test_every_block_of_the_manual_comes_from_an_example(self):
        sources = [path.read_text("utf-8") for path in ROOT.glob("examples/*.*")]
        found = [
            f"{page.relative_to(ROOT)}:{line}"
            for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
            for line in strays(page.read_text("utf-8"), sources)
        ]
        self.assertFalse(found, "these blocks are in no file of examples/")


if __name__ == "__main__":
    unittest.main()
