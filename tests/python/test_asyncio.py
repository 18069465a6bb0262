import asyncio
import contextvars
import os
import shutil
import threading
import time
from pathlib import Path

import sandsync
from world import AsyncBox, World, is_running, paths, wait_until

task = contextvars.ContextVar("task")


class Asyncio(World):
    async def test_each_tasks_callbacks_run_on_the_loop_and_in_its_context(self):
        seen = set()

        class Noting(AsyncBox):
            def __init__(self, name):
                self.name = name

            async def exec(self, request):
                seen.add((self.name, task.get(), threading.current_thread().name))
                return await super().exec(request)

        async def turn(name):
            task.set(name)
            workspace = self.open_async(Noting(name), name=name)
            await workspace.stage()
            await workspace.run(f"touch {name}")
            return paths((await workspace.restore(only=[name])).added)

        (self.host / "large").write_bytes(os.urandom(3_000_000))
        self.assertEqual(await asyncio.gather(turn("one"), turn("two")), [["one"], ["two"]])
        self.assertEqual(seen, {("one", "one", "MainThread"), ("two", "two", "MainThread")})

    async def start_command(self, workspace):
        await workspace.stage()
        printed = asyncio.Queue()
        running = asyncio.create_task(workspace.run("echo $$; exec sleep 600", on_out=printed.put))
        return running, int(await printed.get())

    async def test_a_cancelled_task_ends_its_command_however_often_it_is_cancelled(self):
        workspace = self.open_async()
        running, pid = await self.start_command(workspace)
        while running.cancel():  # As anyio does.
            await asyncio.sleep(0.001)
        self.assertTrue(running.cancelled())
        wait_until(lambda: not is_running(pid))
        self.assertEqual((await workspace.run("echo on")).out, "on\n")

    async def test_closing_cancels_what_is_under_way(self):
        workspace = self.open_async()
        running, pid = await self.start_command(workspace)
        await workspace.close()
        [error] = await asyncio.gather(running, return_exceptions=True)
        self.assertEqual(error.code, "cancelled")
        wait_until(lambda: not is_running(pid))

    async def test_a_call_that_hangs_is_cancelled_in_the_adapter(self):
        entered, left = asyncio.Event(), asyncio.Event()

        class Hanging:
            async def exec(self, request):
                entered.set()
                try:
                    await asyncio.sleep(600)
                finally:
                    left.set()

        staging = asyncio.create_task(self.open_async(Hanging()).stage())
        await entered.wait()
        staging.cancel()
        await asyncio.wait([staging])
        self.assertTrue(left.is_set() and staging.cancelled())

    async def test_a_second_cancel_gives_up_the_last_round_of_a_watch(self):
        started = asyncio.Event()

        class Hanging(AsyncBox):
            async def exec(self, request):
                await asyncio.sleep(600 if started.is_set() else 0)
                return await super().exec(request)

        watching = asyncio.create_task(
            self.open_async(Hanging()).watch(on_round=lambda _: started.set())
        )
        await started.wait()
        for patience in (1, 60):
            self.assertTrue(watching.cancel())
            await asyncio.wait([watching], timeout=patience)
        self.assertTrue(watching.cancelled())

    async def test_a_cancel_at_every_turn_keeps_the_last_round_although_the_loop_stalls(self):
        started = asyncio.Event()
        workspace = self.open_async(AsyncBox())
        watching = asyncio.create_task(workspace.watch(on_round=lambda _: started.set()))
        await started.wait()
        Path(workspace.sandbox_dir, "last").write_text("work")
        stalls = [0, 0.6, 0]
        while watching.cancel():
            time.sleep(stalls.pop() if stalls else 0.001)
            await asyncio.sleep(0)
        self.assertEqual((self.host / "last").read_text(), "work")

    async def test_cancelling_one_fleet_spares_the_uploads_of_another(self):
        waiting, go_on = asyncio.Queue(), asyncio.Event()

        class Uploading(AsyncBox):
            limits = sandsync.RunnerLimits(max_concurrent_calls=8)

            async def upload(self, source, target):
                waiting.put_nowait(None)
                await go_on.wait()
                shutil.copyfile(source, target)

        (self.host / "large").write_bytes(os.urandom(1_000_000))
        async with sandsync.AsyncTransport(Uploading()) as shared:
            fleets = [[self.open_async(shared, name=a + b) for b in "12"] for a in "xy"]
            first, second = (asyncio.create_task(sandsync.stage_all_async(one)) for one in fleets)
            for _ in range(4):
                await waiting.get()
            first.cancel()
            await asyncio.wait([first])
            go_on.set()
            self.assertEqual([result.error for result in await second], [None, None])

    async def test_a_plain_iterable_as_input_does_not_hold_the_loop(self):
        out = bytearray()

        def typed():
            yield b"one\n"
            wait_until(lambda: out)

        async with sandsync.AsyncTransport(sandsync.Local()) as transport:
            await transport.run("cat", input=typed(), on_out=out.extend)
        self.assertEqual(out, b"one\n")

    async def test_input_hooks_watch_and_fleets(self):
        async def typed():
            yield b"typed"

        async def read_back(asset):
            found.append(await asset.read_file("a"))

        found = []
        fleet = [self.open_async(name=name) for name in ("box", "other")]
        await sandsync.stage_all_async(
            fleet, assets=[sandsync.Asset("k", self.host, restore=read_back)]
        )
        self.assertEqual((await fleet[1].run("cat", input=typed())).out, "typed")
        await fleet[1].restore()
        self.assertEqual(found, [b"a\n"])

        rounds = asyncio.Queue()
        watching = asyncio.create_task(fleet[0].watch(on_round=rounds.put))
        await rounds.get()
        (self.host / "b").write_text("b")
        while "b" not in paths((await rounds.get()).report.added):
            pass
        (self.box / "last").write_text("x")
        watching.cancel()
        await asyncio.wait([watching])
        self.assertTrue((self.host / "last").exists())
