"""Checks that the command and the toolkit use the library as any program would, and that the
library's messages name options which the command turns into flags."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# The toolkit may use these leaf helpers, but nothing that reaches a sandbox.
TOOLKIT_MAY_INCLUDE = r"detail/(base|os|ignore|scripts|tree|json|toolkit|manager)/|detail/git/repo/"
TOOLKIT_FILES = r"sandsync/(toolkit/|detail/(toolkit|manager)/|impl/(%s)\.ipp)"

# `serve` reads JSON as the library does, and learns an adapter's members only at run time.
SERVE_MAY_USE = (
    r"sandsync/(detail/json/|impl/adapter)|"
    r"detail::([Jj]son|base64_encode|Adapter|AnyRunner|TransportKind)"
)

# Options that the library's messages name, and that no flag sets.
WITHOUT_FLAG = {
    "Direction::in",
    "Direction::out",
    "ReleaseOptions::discard",
    "ResolveOptions::take",
    "RewindOptions::to",
    "S3Options::part_bytes",
    "SandboxOptions::command_timeout",
    "SandboxOptions::max_reply_bytes",
    "SandboxServerOptions::timeout",
    "SshOptions::silence_timeout",
    "Workspace::rewind",  # cli/advice.hpp makes command lines of these two.
    "Workspace::stage",
}


def sources(*folders):
    for folder in folders:
        for path in sorted((ROOT / folder).rglob("*pp")):
            yield str(path.relative_to(ROOT)), path.read_text("utf-8")


def includes(text):
    return re.findall(r'^#include [<"](.*?)[>"]', text, re.MULTILINE)


def messages(text):
    """The string literals that hold prose; adjacent ones are joined."""
    tokens = r"""//[^\n]*|R"(\w*)\(.*?\)\1"|'(?:\\.|[^'\\])'|((?:"(?:\\.|[^"\\\n])*"\s*)+)"""
    for _, literals in re.findall(tokens, text, re.DOTALL):
        if literals:
            yield re.sub(r'"\s*"', "", literals.strip())[1:-1]


def command_problems():
    for name, text in sources("cli"):
        if name.startswith("cli/serve/"):
            text = re.sub(SERVE_MAY_USE, "", text)
        if re.search(r"\bdetail::|namespace\s+[\w:]*detail\b|\bbackend_of\b", text):
            yield f"{name} names something of sandsync::detail"
        for header in includes(text):
            if re.search(r"\b(detail|impl)/", header):
                yield f"{name} includes {header}"


def toolkit_problems():
    table = (ROOT / "cmake/components.cmake").read_text()
    units = re.search(r"set\(sandsync_toolkit_sources (.*?)\)", table, re.DOTALL)[1].split()
    for name, text in sources("include"):
        if not re.search(TOOLKIT_FILES % "|".join(units), name):
            continue
        if "backend_of" in text:
            yield f"{name} reaches behind a Transport"
        for header in includes(text):
            if "/detail/" in header and not re.search(TOOLKIT_MAY_INCLUDE, header):
                yield f"{name} includes {header}"


def message_problems():
    declared = " ".join(messages((ROOT / "cli/options.hpp").read_text()))
    flags = set(re.findall(r"--[a-z][a-z-]+", declared))
    translated = dict(
        re.findall(r'\{"(\w+::\w+)", "(.*?)"\}', (ROOT / "cli/flag_names.hpp").read_text())
    )
    yield from (f"the command has no flag {flag}" for flag in set(translated.values()) - flags)
    named = set()
    for name, text in sources("include", "adapters"):
        if name.endswith(".sh.hpp"):
            continue
        for message in messages(text):
            named |= set(re.findall(r"\b[A-Z]\w+::\w+", message))
            # One word is an argument for another program, and so is what follows a git command.
            if " " in message and not re.search(r"\bgit [a-z-]+ -", message):
                for flag in flags.intersection(re.findall(r"(?<![\w-])--[a-z-]+", message)):
                    yield f"{name} has a message with the flag {flag}; name the option instead"
    for option in named - translated.keys() - WITHOUT_FLAG:
        yield f"a message names {option}; add it to cli/flag_names.hpp or to WITHOUT_FLAG"
    for option in (translated.keys() | WITHOUT_FLAG) - named:
        yield f"no message names {option} any more"


problems = [*command_problems(), *toolkit_problems(), *message_problems()]
sys.exit("\n".join(problems) or 0)
