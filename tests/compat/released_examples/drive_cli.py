#!/usr/bin/env python3
"""Drives the sandsync command through --json, as a harness in any language would.

usage: drive_cli.py [PATH_TO_SANDSYNC]
"""

import base64
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = sys.argv[1] if len(sys.argv) > 1 else "sandsync"


class SyncError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


def sandsync(verb, *words):
    """Returns the report. Conflicts and a command's own status are in it, and raise nothing."""
    done = subprocess.run([PROGRAM, verb, "--json", "--quiet", *words], stdout=subprocess.PIPE)
    report = json.loads(done.stdout)
    if "error" in report:
        raise SyncError(report["error"])
    return report


def path_of(entry):
    """The exact name, also when it is not UTF-8."""
    exact = entry.get("path_base64")
    return os.fsdecode(base64.b64decode(exact)) if exact else entry["path"]


def main(root):
    repo, box = root / "repo", root / "box"
    repo.mkdir()
    (repo / "notes").write_text("draft\n")
    place = [repo, f"exec:{box}", "--exec", "env", "--state", root / "state"]

    report = sandsync("run", *place, "--", "sh", "-c", "echo done > result; exit 7")
    added = [path_of(entry) for entry in report["added"]]
    print("status", report["command"]["status"], "added", added)
    assert (report["command"]["status"], added) == (7, ["result"])

    (repo / "notes").write_text("the host's edit\n")
    (box / "notes").write_text("the sandbox's edit\n")
    (conflict,) = sandsync("restore", *place)["conflicts"]
    print("conflict in", path_of(conflict), "kept at", conflict["kept_at"])
    assert (repo / conflict["kept_at"]).read_text() == "the sandbox's edit\n"

    box.rename(root / "recycled")
    try:
        sandsync("restore", *place)
    except SyncError as error:
        if error.code != "sandbox_lost":
            raise
        print("staging again, because", error)
        sandsync("stage", *place)
    assert (box / "result").read_text() == "done\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
