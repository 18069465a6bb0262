"""Checks that each folder of detail/ includes only those that the architecture page lists before it."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
page = (ROOT / "docs/architecture.md").read_text()
table = page.partition("| Folder | Job |")[2].partition("\n\n")[0]
rows = [re.findall(r"`(\w+)/`", row.split("|")[1]) for row in table.splitlines()[2:]]
rank = {folder: number for number, row in enumerate(rows) for folder in row}

problems = []
detail = ROOT / "include/sandsync/detail"
for header in detail.rglob("*.hpp"):
    folder = header.relative_to(detail).parts[0]
    for used in re.findall(r'#include "sandsync/detail/(\w+)/', header.read_text()):
        if rank[used] > rank[folder]:
            problems.append(f"{header.relative_to(ROOT)} includes from detail/{used}/")
print("\n".join(problems) or f"{len(rank)} folders are in order")
sys.exit(bool(problems))
