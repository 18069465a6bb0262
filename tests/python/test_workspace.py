import contextvars
import gc
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import sandsync
from world import AsyncBox, Box, World, is_running, paths, wait_until

task = contextvars.ContextVar("task", default=None)


class Blocking(World):
    def test_a_round_trip_on_each_kind_of_target(self):
        targets = [
            Box(),
            sandsync.Local(),
            sandsync.Prefix(["env"]),
            sandsync.Prefix(["env"], True),
        ]
        (self.host / "x.log").write_text("stays")
        for number, target in enumerate(targets):
            workspace = self.open(target, name=f"box{number}")
            self.assertNotIn("x.log", paths(workspace.stage(exclude=["*.log"]).added))
            result = workspace.run(f"echo $V | tee new{number}; echo e >&2; exit 3", env={"V": "é"})
            self.assertEqual((result.status, result.out, result.err), (3, "é\n", "e\n"))
            report = workspace.restore()
            self.assertEqual((paths(report.added), report.left_behind), ([f"new{number}"], []))

    def test_a_round_trip_over_ssh_and_a_host_key_that_is_refused(self):
        script = Path(__file__).resolve().parents[1] / "support/write-ssh-config"
        subprocess.run([script], cwd=self.top, check=True)
        config = self.top / "ssh_config"
        workspace = self.open(sandsync.Ssh("box", config_file=config))
        workspace.stage()
        workspace.run("cp a new")
        self.assertEqual(paths(workspace.restore().added), ["new"])
        other = sandsync.Ssh("box", config, host_key_fingerprint="SHA256:" + "A" * 43)
        self.assertEqual(self.error_of(self.open(other).status).code, "host_key_rejected")

    def test_names_and_output_that_are_not_utf8_stay_exact(self):
        workspace = self.open()
        workspace.stage()
        result = workspace.run(r"printf '\377\0' | tee $(printf 'n\377') other")
        self.assertEqual(result.out_bytes, b"\xff\0")
        name = os.fsdecode(b"n\xff")
        self.assertEqual(paths(workspace.restore(only=[name]).added), [name])
        self.assertEqual((self.host / name).read_bytes(), b"\xff\0")

    def test_relative_paths_are_the_callers(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.top)
        names = {"sandbox_dir": str(self.box), "sandbox_id": "b", "state_dir": "state"}
        with sandsync.Workspace(Box(), host_dir="host", **names) as workspace:
            workspace.stage()
            workspace.restore(to_dir="copy")
        self.assertEqual((self.top / "copy/a").read_text(), "a\n")
        [state] = sandsync.list_saved_state("state")
        sandsync.remove_saved_state(state.name, "state")
        self.assertEqual((state.id, sandsync.list_saved_state("state")), ("b", []))

    def test_revisions_and_conflicts(self):
        workspace = self.open()
        first = workspace.stage().revision
        (self.box / "a").write_text("box\n")
        (self.host / "a").write_text("host\n")
        self.assertEqual(paths(workspace.status().host_changes.modified), ["a"])
        self.assertIn(b"+box", workspace.diff(since="start", patch=True).patch)
        saved = workspace.save().revision
        self.assertEqual(workspace.restore().conflicts[0].code, "both_changed")
        workspace.resolve("sandbox")
        self.assertEqual((self.host / "a").read_text(), "box\n")
        workspace.rewind(first)
        self.assertEqual((self.host / "a").read_text(), "a\n")
        self.open(name="fork").stage(from_revision=saved)
        self.assertEqual((self.top / "fork/a").read_text(), "box\n")
        self.assertEqual([one.kind for one in workspace.log().revisions][:2], ["stage", "save"])

    def test_an_error_has_its_code_and_its_report(self):
        workspace = self.open()
        self.assertEqual(self.error_of(workspace.restore).code, "not_staged")
        self.assertIn("excludes", str(self.error_of(workspace.stage, excludes=["a"])))
        self.assertIn("exclude must be an array", str(self.error_of(workspace.stage, exclude="a")))
        self.assertRaisesRegex(TypeError, "timeout", workspace.run, ":", timeout="5")
        relative = {"host_dir": self.host, "sandbox_dir": "box", "sandbox_id": "b"}
        self.assertIn(
            "absolute", str(self.error_of(sandsync.Workspace, sandsync.Local(), **relative))
        )
        asset = sandsync.Asset("k", self.host, provision=lambda paths: "exit 9")
        error = pickle.loads(pickle.dumps(self.error_of(workspace.stage, assets=[asset])))
        self.assertEqual((error.code, error.status), ("command_failed", 9))
        self.assertEqual(paths(error.report.added), ["a"])
        workspace.close()
        self.assertIn("closed", str(self.error_of(workspace.stage)))

    def test_an_adapters_failure_is_the_cause_and_its_code_is_kept(self):
        class Failing:
            def __init__(self, outcome):
                self.outcome, self.calls = outcome, 0

            def exec(self, request):
                self.calls += 1
                if isinstance(self.outcome, Exception):
                    raise self.outcome
                return self.outcome

        for outcome, code, is_retried in [
            (ConnectionError("down \udcff"), "outcome_unknown", True),
            (sandsync.ExecResult(None, "out"), "outcome_unknown", True),
            (None, "outcome_unknown", True),
            (sandsync.Error("sandbox_lost", "gone"), "sandbox_lost", False),
        ]:
            box = Failing(outcome)
            with sandsync.Transport(box, backoff=0.001) as transport:
                error = self.error_of(transport.diagnose)
            self.assertEqual((error.code, box.calls > 2), (code, is_retried), outcome)
            if isinstance(outcome, Exception):
                self.assertIs(error.__cause__, outcome)
        self.assertRaisesRegex(TypeError, "AsyncWorkspace", self.open(AsyncBox()).stage)

    def test_callbacks_run_on_the_callers_thread_and_in_its_context(self):
        seen = set()

        def note(*_):
            seen.add((threading.current_thread().name, task.get()))

        class Noting(Box):
            def exec(self, request):
                note()
                return super().exec(request)

        (self.host / "large").write_bytes(os.urandom(3_000_000))
        events = []
        workspace = self.open(Noting(), on_progress=lambda event: note(events.append(event)))
        task.set("mine")
        workspace.stage()
        workspace.run("echo out", on_out=note)
        self.assertEqual(seen, {("MainThread", "mine")})
        self.assertIn("100%", " ".join(event.text for event in events))

        seen.clear()
        Noting.limits = sandsync.RunnerLimits(max_concurrent_calls=4)
        self.open(Noting(), name="other").stage()
        self.assertEqual(seen, {("sandsync-worker", "mine")})

    def test_a_callbacks_exception_ends_the_call_and_is_raised(self):
        def refuse(_):
            raise KeyError("mine")

        workspace = self.open()
        workspace.stage()
        self.assertRaises(
            KeyError, workspace.run, "echo $$ | tee pid; exec sleep 600", on_out=refuse
        )
        wait_until(lambda: not is_running(int((self.box / "pid").read_text())))

    def test_input_and_live_output_can_converse(self):
        for number, target in enumerate([Box(), sandsync.Local()]):
            workspace = self.open(target, name=f"box{number}")
            workspace.stage()
            out = bytearray()

            def typed(out=out):
                yield b"one\n"
                wait_until(lambda: b"got one" in out)
                yield from (b"", b"\xff\n")

            workspace.run(
                'while read -r x; do echo "got $x"; done', input=typed(), on_out=out.extend
            )
            self.assertEqual(out, b"got one\ngot \xff\n")
        self.assertEqual(workspace.run("wc -c", input=bytes(3_000_000)).out.strip(), "3000000")

    def test_a_restore_overlaps_a_run_which_can_be_stopped(self):
        workspace, stop, errors = self.open(), threading.Event(), []
        workspace.stage()

        def run():
            errors.append(self.error_of(workspace.run, "echo $$ > new; exec sleep 600", stop=stop))

        thread = threading.Thread(target=run)
        thread.start()
        wait_until(lambda: (self.box / "new").exists() and (self.box / "new").read_text())
        self.assertEqual(paths(workspace.restore().added), ["new"])
        stop.set()
        thread.join()
        self.assertEqual(errors[0].code, "cancelled")
        wait_until(lambda: not is_running(int((self.host / "new").read_text())))

    def test_the_hooks_of_an_asset(self):
        found = []
        asset = sandsync.Asset(
            "home",
            self.host,
            helpers=[sandsync.AssetHelper("helper", b"\xff")],
            provision=lambda at: f"cd {at.dir} && tar -xf {at.archive} && cat ../helper >> a",
            restore=lambda at: found.extend([at.read_file("a"), at.read_file("none")]),
        )
        workspace = self.open()
        self.assertEqual(
            workspace.stage(assets=[asset]).assets, {"home": workspace.runtime_root + "/home"}
        )
        workspace.stage(assets=[sandsync.Asset("home", self.host)], dry_run=True)
        workspace.restore()
        self.assertIn(
            "k_base64", workspace.stage(assets=[sandsync.Asset("k_base64", self.host)]).assets
        )
        self.open().restore(assets=[sandsync.Asset("home", restore=asset.restore)])
        self.assertEqual(found, [b"a\n\xff", None] * 2)

    def test_a_watch_ends_with_a_last_round(self):
        stop, sides = threading.Event(), []

        def on_round(one):
            sides.append(one.side)
            (self.box / "last").write_text("x")
            stop.set()

        self.open().watch(stop=stop, on_round=on_round)
        self.assertEqual((sides[0], (self.host / "last").exists()), ("host", True))
        (self.box / "early").write_text("x")
        self.assertEqual(paths(self.open().watch(stop=stop).added), ["early"])

    def test_a_last_round_that_fails_is_the_cause_of_the_interrupt(self):
        class Refusing(Box):
            is_refusing = False

            def exec(self, request):
                if self.is_refusing:
                    raise sandsync.Error("auth_failed", "expired")
                return super().exec(request)

        def interrupt(_):
            Refusing.is_refusing = True
            raise KeyboardInterrupt

        with self.assertRaises(KeyboardInterrupt) as caught:
            self.open(Refusing()).watch(on_round=interrupt)
        self.assertEqual(caught.exception.__cause__.code, "auth_failed")

    def test_stop_reaches_an_adapter_that_holds_the_callers_thread(self):
        stop, seen = threading.Event(), []

        class Waiting(Box):
            def exec(self, request):
                if not stop.is_set():
                    stop.set()
                    seen.append(request.stop.wait(60))
                return super().exec(request)

        self.assertEqual(self.error_of(self.open(Waiting()).stage, stop=stop).code, "cancelled")
        self.assertEqual(seen, [True])

    def test_each_of_a_fleet_fails_alone(self):
        (self.top / "full").mkdir()
        (self.top / "full/theirs").touch()
        boxes = [Box(), Box(), Box()]
        fleet = [self.open(box, name=name) for box, name in zip(boxes, ["one", "full", "two"])]
        results = sandsync.stage_all(fleet)
        self.assertEqual(
            [one.error and one.error.code for one in results], [None, "not_empty", None]
        )
        self.assertEqual(paths(results[2].report.added), ["a"])
        self.assertFalse(any("/two" in request.command for request in boxes[0].requests))
        self.assertIn("twice", str(self.error_of(sandsync.stage_all, [fleet[0], fleet[0]])))


class Files(World):
    def check_round_trip(self, box):
        data = os.urandom(1_500_000)
        (self.host / "large").write_bytes(data)
        workspace = self.open(box)
        workspace.stage()
        self.assertEqual((self.box / "large").read_bytes(), data)
        (self.box / "back").write_bytes(data[::-1])
        workspace.restore()
        self.assertEqual((self.host / "back").read_bytes(), data[::-1])

    def test_as_bytes_they_are_split_to_the_declared_size(self):
        written, read = [], []

        class Bytes(Box):
            limits = sandsync.RunnerLimits(max_file_bytes=400_000)

            def write_file(self, path, data):
                written.append(Path(path).write_bytes(data))

            def read_file(self, path):
                read.append(Path(path).stat().st_size)
                return Path(path).read_bytes()

        self.check_round_trip(Bytes())
        self.assertEqual((max(written), max(read)), (400_000, 400_000))

    def test_by_path_and_in_one_direction_they_conform(self):
        class Uploading(Box):
            uploads = 0

            def upload(self, source, target):
                self.uploads += 1
                shutil.copyfile(source, target)

        box = Uploading()
        self.check_round_trip(box)
        self.assertEqual(box.uploads, 1)
        with sandsync.Transport(box) as transport:
            report = transport.check(sandbox_dir=str(self.top))
        self.assertEqual(report.failures, [])
        self.assertIn(sandsync.Finding("files.bytes", "passed", ""), report.checks)

    def test_the_kit_finds_an_adapter_that_loses_the_status(self):
        class Careless(Box):
            def exec(self, request):
                return sandsync.ExecResult(0, super().exec(request).out)

        with sandsync.Transport(Careless()) as transport:
            failures = transport.check(sandbox_dir=str(self.top)).failures
        self.assertIn("runner.exit-status", [finding.requirement for finding in failures])

    def test_copies_and_operations(self):
        roots = {"host_roots": [self.host], "sandbox_roots": [str(self.box)]}
        file = {
            "sourcePath": str(self.host / "a"),
            "targetPath": str(self.box / "b"),
            "mode": 0o600,
        }
        commands = [{"command": "cp b c", "cwd": str(self.box), "timeoutMs": 60_000}]
        with sandsync.Transport(Box()) as transport:
            steps = []
            transport.push(self.host, str(self.box), on_progress=lambda *step: steps.append(step))
            self.assertEqual(steps[-1], (2, 2))
            batch = [{"operationId": "one", "files": [file], "postUploadCommands": commands}]
            self.assertEqual(
                transport.sync_in(batch, **roots)["operations"][0]["filesTransferred"], 1
            )
            self.assertEqual(self.error_of(transport.sync_out, batch, **roots).code, "not_confined")
            self.assertIn(
                sandsync.FileInfo("b", "file", 2, 0o600), transport.list_directory(str(self.box))
            )
            self.assertEqual(
                paths(transport.pull(str(self.box), self.top / "out").added), ["a", "b", "c"]
            )
            self.assertIn("tar", transport.diagnose().tools)


class Lifetime(World):
    def engine_of(self, workspace):
        return workspace._handle.engine._process.pid

    def test_the_engine_is_shared_and_ends_with_its_last_user(self):
        first = self.open()
        second = sandsync.Transport(sandsync.Local())
        pid = self.engine_of(first)
        self.assertEqual(self.engine_of(second), pid)
        first.close()
        self.assertEqual(second.run("echo on").out, "on\n")
        del second
        gc.collect()
        wait_until(lambda: not is_running(pid))

    def test_a_killed_engine_fails_its_calls_and_a_new_one_carries_on(self):
        workspace = self.open(sandsync.Local())
        workspace.stage()
        command = f"touch new; kill -9 {self.engine_of(workspace)}"
        self.assertEqual(self.error_of(workspace.run, command).code, "outcome_unknown")
        self.assertEqual(self.error_of(workspace.restore).code, "not_started")
        self.assertEqual(paths(self.open(sandsync.Local()).restore().added), ["new"])

    def start(self, script):
        opening = "import os, time, sandsync\nt = sandsync.Transport(sandsync.Local())\n"
        child = subprocess.Popen(
            [sys.executable, "-W", "ignore", "-c", opening + script],
            stdout=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(child.__exit__, None, None, None)
        self.addCleanup(child.kill)
        return child

    def test_ctrl_c_ends_the_command_and_the_transport_still_works(self):
        child = self.start(
            "try: t.run('echo $$; exec sleep 600', on_out=lambda out: os.write(1, out))\n"
            "except KeyboardInterrupt: print(t.run('echo after').out, end='')"
        )
        pid = int(child.stdout.readline())
        child.send_signal(signal.SIGINT)
        self.assertEqual(child.stdout.read(), "after\n")
        wait_until(lambda: not is_running(pid))

    def test_a_forked_child_has_its_own_engine_and_keeps_none_of_its_parents(self):
        child = self.start(
            "if os.fork() == 0:\n"
            "    own = sandsync.Transport(sandsync.Local()).run('printf own').out\n"
            "    try: t.run(':')\n"
            "    except sandsync.Error as e:\n"
            "        print(own, e.code, os.getpid(), t._handle.engine._process.pid, flush=True)\n"
            "time.sleep(600)"
        )
        own, code, forked, engine = child.stdout.readline().split()
        self.addCleanup(os.kill, int(forked), signal.SIGKILL)
        self.assertEqual((own, code), ("own", "not_started"))
        child.kill()
        wait_until(lambda: not is_running(engine))
