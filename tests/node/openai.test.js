// OpenAI's adapter, on its real local sandbox.
import assert from "node:assert/strict";
import { test } from "node:test";

import { UnixLocalSandboxClient } from "@openai/agents-core/sandbox/local";

import * as adapters from "../../bindings/node/lib/adapters.js";
import { checkRoundTrip } from "./round-trip.js";
import { isRunning, paths, until, world } from "./world.js";

test("OpenAI's local sandbox", async (t) => {
  const w = world(t);
  const session = await new UnixLocalSandboxClient({ workspaceBaseDir: w.at() }).create();
  const adapter = adapters.openAi(session);
  const workspace = await checkRoundTrip(w, adapter, { sandboxDir: "/workspace" });

  await session.exec({
    cmd: "echo /work''space > /workspace/by-agent",
    login: false,
    yieldTimeMs: 2000,
  });
  assert.deepEqual(paths((await workspace.restore()).added), ["by-agent"]);
  assert.equal(w.read("host/by-agent"), "/workspace\n");

  const signal = AbortSignal.timeout(60_000);
  const slow = await adapter.exec({ command: "echo one; sleep 2.5; echo two; exit 4", signal });
  assert.deepEqual(slow, { status: 4, out: "one\ntwo\n" });
  await assert.rejects(
    adapter.exec({ command: `echo $$ > ${w.at("pid")}; exec sleep 600`, timeoutMs: 1, signal }),
    {
      code: "timed_out",
    },
  );
  await until(() => !isRunning(Number(w.read("pid"))));
  await session.close();
});
