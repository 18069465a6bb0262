"""`sandsync serve --stdio`, spoken to by hand as a client in another language would."""

import json
import os
import signal
import subprocess

from world import World, is_running, wait_until


class Protocol(World):
    def setUp(self):
        super().setUp()
        self.engine = subprocess.Popen(
            [os.environ["SANDSYNC_ENGINE"], "serve", "--stdio"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.addCleanup(self.engine.__exit__, None, None, None)

    def write(self, data):
        self.engine.stdin.write(data)
        self.engine.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\r\n")

    def receive(self):
        return json.loads(self.engine.stdout.readline())

    def call(self, method, **params):
        self.send(id="one", method=method, params=params)
        return self.receive()

    def open_transport(self, kind, **params):
        self.call("initialize", protocol=1)
        return self.call("transport.open", kind=kind, **params)["result"]["handle"]

    def test_the_version_comes_first(self):
        self.assertIn("initialize", self.call("state.list")["error"]["message"])
        self.assertIn("must be 1", self.call("initialize", protocol=2)["error"]["message"])
        self.assertEqual(self.call("initialize", protocol=1)["result"]["protocol"], 1)

    def test_a_malformed_message_is_an_error_and_the_next_one_works(self):
        self.call("initialize", protocol=1)
        request = b'{"jsonrpc":"2.0","id":7,"method":'
        for line, number, answered in [
            (b"{", -32700, None),
            (b'"\xff"', -32700, None),
            (b"[" * 5000, -32700, None),
            (b"x" * ((64 << 20) + 1), -32700, None),
            (b"[]", -32600, None),
            (b'{"id":7,"method":"close"}', -32600, 7),
            (b'{"jsonrpc":"2.0","id":7,"result":{}}', -32600, None),
            (b'{"jsonrpc":"2.0","method":"close"}', -32600, None),
            (request + b'"nothing"}', -32601, 7),
            (request + b'"close","params":[1]}', -32602, 7),
            (request + b'"transport.open"}', -32602, 7),
            (request + b'"cancel"}', -32602, 7),
            (request + b'"close","params":{"handle":99}}', -32602, 7),
            (request + b'"transport.open","params":{"kind":"local","retries":-1}}', -32602, 7),
        ]:
            self.write(line + b"\n")
            response = self.receive()
            self.assertEqual(
                (response["error"]["code"], response["id"]), (number, answered), line[:80]
            )
        self.assertIn("result", self.call("transport.open", kind="local"))

    def test_an_answer_without_a_status_or_a_line_that_is_lost_is_an_unknown_outcome(self):
        transport = self.open_transport("client", retries=0)
        for answer in [{"result": {"out": ""}}, {"result": {"status": "0"}}, {"error": {}}, None]:
            message = self.call("transport.diagnose", transport=transport)
            while message.get("id") != "one":
                if message.get("method") == "exec":
                    self.assertEqual(message["params"]["call"], "one")
                    self.send(id=message["id"], **answer) if answer else self.write(b"}\n")
                message = self.receive()
            self.assertEqual(message["error"]["data"]["error"]["code"], "outcome_unknown", answer)

    def start_command(self):
        params = {
            "transport": self.open_transport("local"),
            "command": "echo $$ >pid; exec sleep 600",
        }
        self.send(id="run", method="transport.run", params={**params, "cwd": str(self.top)})
        note = self.top / "pid"
        wait_until(lambda: note.exists() and note.read_text().endswith("\n"))
        return int(note.read_text())

    def test_calls_overlap_and_one_can_be_cancelled(self):
        pid = self.start_command()
        self.assertIn("result", self.call("transport.open", kind="local"))
        self.send(id="run", method="transport.open", params={"kind": "local"})
        self.assertIn("in progress", self.receive()["error"]["message"])
        self.send(method="cancel", params={"id": "run"})
        self.assertEqual(self.receive()["error"]["data"]["error"]["code"], "cancelled")
        wait_until(lambda: not is_running(pid))

    def test_it_ends_with_its_input_and_so_do_its_commands(self):
        pid = self.start_command()
        self.engine.stdin.close()
        self.assertEqual(self.engine.wait(60), 0)
        wait_until(lambda: not is_running(pid))

    def test_a_signal_ends_it_while_a_question_is_open(self):
        self.call("transport.diagnose", transport=self.open_transport("client"))
        self.engine.send_signal(signal.SIGTERM)
        self.assertEqual(self.engine.wait(60), 143)

    def test_it_ends_when_nobody_reads(self):
        self.engine.stdout.close()
        self.send(id=1, method="initialize", params={"protocol": 1})
        self.assertEqual(self.engine.wait(60), 0)
