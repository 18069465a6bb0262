"""OpenSSH on loopback, with an account of its own, and the ways to reach it."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from measure import Word, sh


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return int(taken.getsockname()[1])


def wait_for(port: int) -> None:
    for _ in range(200):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    sys.exit("sshd did not start")


def start(
    stack: contextlib.ExitStack, words: Sequence[Word], **options: Any
) -> subprocess.Popen[str]:
    process = stack.enter_context(subprocess.Popen(words, text=True, **options))
    stack.callback(process.terminate)
    return process


def start_piped(stack: contextlib.ExitStack, words: Sequence[Word]) -> tuple[IO[str], IO[str]]:
    """Returns the input and the output of the process."""
    process = start(stack, words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdin and process.stdout
    return process.stdin, process.stdout


def start_sshd(stack: contextlib.ExitStack, at: Path, path: Word) -> int:
    port = free_port()
    settings = [f"ListenAddress=127.0.0.1:{port}", f"HostKey={at}/host", f"SetEnv=PATH={path}"]
    settings += [f"AuthorizedKeysFile={at}/id.pub", "StrictModes=no", "PidFile=none"]
    accounts = {"NSS_WRAPPER_PASSWD": f"{at}/passwd", "NSS_WRAPPER_GROUP": "/etc/group"}
    words = ["/usr/sbin/sshd", "-D", "-f", "/dev/null", *(f"-o{line}" for line in settings)]
    start(stack, words, env={"LD_PRELOAD": "libnss_wrapper.so", **accounts})
    wait_for(port)
    return port


def start_servers(stack: contextlib.ExitStack, at: Path) -> Path:
    """Returns a client's configuration file with the hosts `near`, `far` and `no-zstd`.

    With `-o ControlPath=FILE-%n`, a client uses a connection that is already open. Beside the
    file are two directories for a PATH: `no-zstd`, and `no-git`, which lacks both.
    """
    at.mkdir()
    sh(f"""cd {at}; for image in no-zstd no-git; do
            mkdir $image; ln -s /usr/bin/* $image; rm $image/*zstd*
        done; rm no-git/git
        for key in id host; do ssh-keygen -q -N '' -t ed25519 -f $key; done
        echo "bench $(cat host.pub)" > known
        [ $(id -u) != 0 ] || mkdir -p -m 755 /run/sshd""")
    (at / "passwd").write_text(
        f"bench:*:{os.getuid()}:{os.getgid()}::{at}:/bin/sh\nsshd:*:65533:65533::/:/bin/false\n"
    )
    ports = {
        "near": start_sshd(stack, at, "/usr/bin"),
        "no-zstd": start_sshd(stack, at, at / "no-zstd"),
    }
    link: list[Word] = [sys.executable, Path(__file__).with_name("link.py"), str(ports["near"])]
    ports["far"] = int(start_piped(stack, link)[1].readline())
    config = at / "config"
    config.write_text(
        "".join(f"Host {name}\nPort {port}\n" for name, port in ports.items())
        + f"Host *\nHostName 127.0.0.1\nUser bench\nHostKeyAlias bench\nIdentityFile {at}/id\n"
        + f"IdentityAgent none\nUserKnownHostsFile {at}/known\nBatchMode yes\n"
    )
    for name in ports:
        start(stack, ["ssh", "-F", config, "-MN", "-o", f"ControlPath={config}-%n", name])
        sh(f"timeout 10 sh -c 'until [ -S {config}-{name} ]; do sleep 0.05; done'")
    return config
