"""Builds the wheel, as PEP 517 describes: the Python files, and the engine beside them."""

import base64
import hashlib
import json
import os
import re
import stat
import subprocess
import sysconfig
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def _record(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(content)}\n"


def _engine() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([ROOT / "bindings/build-engine", folder], check=True)
        return Path(folder, "sandsync-engine").read_bytes()


class UnsupportedOperation(Exception):
    """Has a front end build the wheel from the checkout itself."""


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("sandsync has no source distribution; build a wheel")


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    project = json.loads((ROOT / "package.json").read_text())
    platform = os.environ.get("SANDSYNC_WHEEL_PLATFORM") or re.sub(
        r"[-.]", "_", sysconfig.get_platform()
    )
    info = f"sandsync-{project['version']}.dist-info"
    metadata = (
        f"Metadata-Version: 2.1\nName: sandsync\nVersion: {project['version']}\n"
        f"Summary: {project['description']}\nRequires-Python: >=3.10\n"
        f"Description-Content-Type: text/markdown\n\n{(ROOT / 'docs/python.md').read_text('utf-8')}"
    )
    tags = "".join(f"Tag: py3-none-{one}\n" for one in platform.split("."))
    sources = sorted((ROOT / "bindings/python/sandsync").glob("*.py"))
    files = {f"sandsync/{path.name}": path.read_bytes() for path in sources} | {
        "sandsync/py.typed": b"",
        "sandsync/sandsync-engine": _engine(),
        f"{info}/METADATA": metadata.encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: sandsync\nRoot-Is-Purelib: false\n{tags}".encode(),
    }
    for notice in sorted(Path(os.environ.get("SANDSYNC_NOTICES", os.devnull)).glob("*")):
        files[f"{info}/licenses/{notice.name}"] = notice.read_bytes()
    records = "".join(_record(name, content) for name, content in files.items())
    files[f"{info}/RECORD"] = f"{records}{info}/RECORD,,\n".encode()

    wheel = f"sandsync-{project['version']}-py3-none-{platform}.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel), "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            mode = 0o755 if name.endswith("sandsync-engine") else 0o644
            entry.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel
