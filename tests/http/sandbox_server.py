#!/usr/bin/env python3
"""A stand-in for the semspec sandbox server, with each of that server's limits.

Usage: sandbox_server.py DIR [COMMAND...]

It keeps a repository in DIR/repo and worktrees in DIR/worktrees, and listens on a free loopback
port. Commands run on this machine with no isolation. Without COMMAND, it prints its URL and serves
until standard input ends. With one, it serves while COMMAND runs with $SANDBOX_URL set.

If DIR/fault exists, it is removed and decides the next reply: "drop" does the work and closes the
connection, and "STATUS BODY" is sent in place of the work.
"""

import codecs
import json
import os
import re
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

MAX_COMMAND = 131_071
MAX_OUTPUT = 102_400
MAX_FILE = 1_048_576
MAX_BODY = 10 << 20
DEFAULT_TIMEOUT_MS = 30_000
MAX_TIMEOUT_MS = 300_000

codecs.register_error("each_byte", lambda error: ("\ufffd", error.start + 1))


class Refusal(Exception):
    """Carries a status and a message."""


def text(data):
    return data.decode("utf-8", "each_byte")


def git(directory, *words):
    identity = ["-c", "user.name=sandbox", "-c", "user.email=sandbox@example.com"]
    done = subprocess.run(["git", "-C", directory, *identity, *words], capture_output=True)
    if done.returncode != 0:
        raise Refusal(500, text(done.stderr))
    return text(done.stdout)


def capped(data):
    if len(data) > MAX_OUTPUT:
        data = data[:MAX_OUTPUT] + b"\n[output truncated]"
    return text(data).rstrip("\n")


class Service:
    def __init__(self, root):
        self.root = root
        self.repo = root / "repo"
        if not self.repo.exists():
            self.repo.mkdir(parents=True)
            git(self.repo, "init", "-q", "-b", "main")
            git(self.repo, "commit", "-q", "--allow-empty", "-m", "Start")
        self.routes = {
            "/health": {"GET": lambda _: {"status": "ok"}},
            "/worktree": {"POST": self.create},
            "/worktree/": {"DELETE": self.delete},
            "/exec": {"POST": self.execute},
            "/file": {"GET": self.read, "PUT": self.write},
            "/list": {"POST": self.list},
            "/search": {"POST": self.search},
            "/git/status": {
                "POST": lambda r: {"output": git(self.find(r), "status", "--porcelain")}
            },
            "/git/diff": {"POST": lambda r: {"output": git(self.find(r), "diff", "HEAD")}},
            "/git/commit": {"POST": self.commit},
        }

    def place(self, request):
        task = request.get("task_id", "")
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,256}", task):
            raise Refusal(400, "invalid task_id")
        return self.repo if task == "main" else self.root / "worktrees" / task

    def find(self, request):
        if not self.place(request).is_dir():
            raise Refusal(404, "worktree not found")
        return self.place(request)

    def path(self, request):
        top = self.find(request)
        path = Path(os.path.normpath(top / request.get("path", "")))
        if path != top and top not in path.parents:
            raise Refusal(400, "path escapes the worktree")
        return path

    def create(self, request):
        path, branch = self.place(request), "agent/" + request["task_id"]
        if path.exists():
            raise Refusal(409, "worktree already exists")
        git(self.repo, "worktree", "add", "-B", branch, path, request.get("base_branch", "HEAD"))
        return {"status": "created", "path": str(path), "branch": branch}

    def delete(self, request):
        if self.place(request).exists():
            git(self.repo, "worktree", "remove", "--force", self.place(request))
        return {"status": "deleted"}

    def execute(self, request):
        command = request.get("command", "").encode()
        if not 0 < len(command) <= MAX_COMMAND:
            raise Refusal(400, "the command is empty or too long")
        timeout = min(request.get("timeout_ms") or DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS) / 1000
        child = subprocess.Popen(
            ["/bin/sh", "-c", command],
            cwd=self.find(request),
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        kinds = {0: "success", 126: "permission_denied", 127: "command_not_found"}
        try:
            out, err = child.communicate(timeout=timeout)
            code, kind = max(child.returncode, -1), kinds.get(child.returncode, "failure")
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            out, err = child.communicate()
            code, kind = -1, "timeout"
        reply = {
            "stdout": capped(out),
            "stderr": capped(err),
            "exit_code": code,
            "timed_out": kind == "timeout",
            "classification": kind,
        }
        if code == 127 and (missing := re.search(r"(\S+): (command )?not found", reply["stderr"])):
            reply["missing_command"] = missing[1]
        return reply

    def read(self, request):
        data = self.path(request).read_bytes()
        return {"content": text(data), "size": len(data)}

    def write(self, request):
        data, path = request["content"].encode(), self.path(request)
        if len(data) > MAX_FILE:
            raise Refusal(413, "content too large")
        path.parent.mkdir(parents=True, exist_ok=True)
        return {"written": path.write_bytes(data)}

    def list(self, request):
        return {
            "entries": [
                {"name": text(os.fsencode(p.name)), "is_dir": p.is_dir(), "size": p.lstat().st_size}
                for p in sorted(self.path(request).iterdir())
            ]
        }

    def search(self, request):
        top = self.find(request)
        files = [p for p in sorted(top.rglob(request.get("file_glob", "*"))) if p.is_file()]
        found = [
            {"file": str(path.relative_to(top)), "line": number, "text": line}
            for path in files
            for number, line in enumerate(text(path.read_bytes()).split("\n"), 1)
            if re.search(request["pattern"], line)
        ]
        return {"matches": found or None}  # Go writes an empty list as null.

    def commit(self, request):
        top = self.find(request)
        git(top, "add", "-A")
        changes = git(top, "diff", "--cached", "--name-status", "--no-renames").splitlines()
        if not changes:
            return {"status": "nothing_to_commit"}
        git(top, "commit", "-q", "-m", request["message"])
        names = {"A": "added", "D": "deleted"}
        return {
            "status": "committed",
            "hash": git(top, "rev-parse", "HEAD").strip(),
            "files_changed": [
                {"path": line[2:], "operation": names.get(line[0], "modified")} for line in changes
            ],
        }

    def take_fault(self):
        path = self.root / "fault"
        try:
            fault = path.read_bytes()
            path.unlink()
            return fault
        except FileNotFoundError:
            return b""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        fault = self.server.service.take_fault()
        if fault[:3].isdigit():
            status, reply = int(fault[:3]), fault[4:]
        else:
            status, reply = self.answer(body)
        if fault == b"drop":
            self.close_connection = True
            return
        self.send_response(status)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        chunk = b"%x\r\n%b\r\n" % (len(reply), reply) if reply else b""
        self.wfile.write(chunk + b"0\r\n\r\n")

    def answer(self, body):
        route, _, query = self.path.partition("?")
        request = dict(parse_qsl(query))
        if route.startswith("/worktree/"):
            route, request = "/worktree/", {"task_id": route[len("/worktree/") :]}
        methods = self.server.service.routes.get(route)
        if methods is None:
            return 404, b"404 page not found\n"
        if self.command not in methods:
            return 405, b"Method Not Allowed\n"
        try:
            if len(body) > MAX_BODY:
                raise Refusal(413, "request body too large")
            reply = methods[self.command](json.loads(text(body)) if body else request)
            status = 201 if route == "/worktree" else 200
        except Refusal as refusal:
            status, reply = refusal.args[0], {"error": refusal.args[1]}
        except OSError as error:
            status, reply = (
                404 if isinstance(error, FileNotFoundError) else 500,
                {"error": str(error)},
            )
        except (KeyError, ValueError, re.error) as error:
            status, reply = 400, {"error": repr(error)}
        return status, json.dumps(reply).encode()

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *where):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(*where)


def main():
    if len(sys.argv) < 2:
        return __doc__
    server = Server(("127.0.0.1", 0), Handler)
    server.service = Service(Path(sys.argv[1]).resolve())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    if sys.argv[2:]:
        return subprocess.call(sys.argv[2:], env={**os.environ, "SANDBOX_URL": url})
    print(url, flush=True)
    sys.stdin.read()
    return 0


if __name__ == "__main__":
    sys.exit(main())
