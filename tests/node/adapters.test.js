// The ready adapters: OpenAI's on its real local sandbox, the others on stand-ins with their traps.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, readFile, writeFile } from "node:fs/promises";
import { test } from "node:test";

import * as adapters from "../../bindings/node/lib/adapters.js";
import { paths, runProgram, world } from "./world.js";

async function checkRoundTrip(w, adapter, options) {
  w.write("host/large", randomBytes(2_000_000));
  const workspace = await w.open(adapter, options);
  await workspace.stage();
  const result = await workspace.run("cat large - > back; printf '\\377' >&2; exit 2", { input: "x" });
  assert.deepEqual([result.status, result.errBase64], [2, "/w=="]);
  assert.deepEqual(paths((await workspace.restore()).added), ["back"]);
  assert.deepEqual(w.read("host/back", null).subarray(0, -1), w.read("host/large", null));
  assert.equal((await adapter.exec({ command: "exit 7", input: "", signal: AbortSignal.timeout(60_000) })).status, 7);
  return workspace;
}

const standIns = {
  e2b: {
    commands: {
      async run(command, { timeoutMs }) {
        assert.notEqual(timeoutMs, undefined);
        const { status, out, err } = await runProgram(["bash", "-c", `echo Welcome; ${command}`]);
        const result = { exitCode: status, stdout: String(out), stderr: String(err) };
        if (status !== 0) throw Object.assign(new Error("exit status"), result);
        return result;
      },
    },
    files: {
      write: (path, data) => writeFile(path, new Uint8Array(data)),
      read: (path, { format }) => readFile(path, format === "bytes" ? null : "utf8"),
    },
  },
  daytona: {
    process: {
      async executeCommand(command, cwd, env, seconds) {
        assert.ok(seconds === undefined || Number.isInteger(seconds));
        const { status, out } = await runProgram(["sh", "-c", "zsh 2>&1"], { input: command });
        return { exitCode: status, result: String(out) };
      },
    },
    fs: { uploadFile: copyFile, downloadFile: copyFile },
  },
  modal: {
    async exec(words, { mode, timeoutMs = 0 }) {
      assert.deepEqual([mode, timeoutMs % 1000, words.join("").length <= 65_536], ["binary", 0, true]);
      let input, close;
      const done = new Promise((resolve) => (close = resolve)).then(() => runProgram(words, { input }));
      return {
        stdin: { writeBytes: async (bytes) => (input = bytes), close: async () => close() },
        stdout: { readBytes: async () => (await done).out },
        stderr: { readBytes: async () => (await done).err },
        wait: async () => (await done).status,
      };
    },
    filesystem: { copyFromLocal: copyFile, copyToLocal: copyFile },
  },
  vercel: {
    async runCommand(program, words) {
      const { status, out, err } = await runProgram([program, ...words]);
      return { exitCode: status, stdout: async () => String(out), stderr: async () => String(err) };
    },
    writeFiles: ([{ path, content }]) => writeFile(path, content),
    downloadFile: async (from, to) =>
      existsSync(from.path) ? copyFile(from.path, to.path).then(() => to.path) : null,
  },
};

for (const [name, standIn] of Object.entries(standIns)) {
  test(`${name} on a stand-in`, async (t) => {
    const w = world(t);
    const { transport } = await checkRoundTrip(w, adapters[name](standIn));
    if (name !== "vercel") return;
    assert.deepEqual((await transport.check({ sandboxDir: w.at() })).failures, []);
  });
}

test("OpenAI's local sandbox", async (t) => {
  const { UnixLocalSandboxClient } = await import("@openai/agents-core/sandbox/local");
  const w = world(t);
  const session = await new UnixLocalSandboxClient({ workspaceBaseDir: w.at() }).create();
  const adapter = adapters.openAi(session);
  const workspace = await checkRoundTrip(w, adapter, { sandboxDir: "/workspace" });

  await session.exec({ cmd: "echo /work''space > /workspace/by-agent", login: false, yieldTimeMs: 2000 });
  assert.deepEqual(paths((await workspace.restore()).added), ["by-agent"]);
  assert.equal(w.read("host/by-agent"), "/workspace\n");

  const signal = AbortSignal.timeout(60_000);
  const slow = await adapter.exec({ command: "echo one; sleep 2.5; echo two; exit 4", signal });
  assert.deepEqual(slow, { status: 4, out: "one\ntwo\n" });
  await session.close();
});
