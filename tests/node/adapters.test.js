// The ready adapters, on stand-ins that have each SDK's traps.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { copyFile, readFile, writeFile } from "node:fs/promises";
import { test } from "node:test";

import * as adapters from "../../bindings/node/lib/adapters.js";
import { checkRoundTrip } from "./round-trip.js";
import { runProgram, world } from "./world.js";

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
      assert.deepEqual(
        [mode, timeoutMs % 1000, words.join("").length <= 65_536],
        ["binary", 0, true],
      );
      let input, close;
      const done = new Promise((resolve) => (close = resolve)).then(() =>
        runProgram(words, { input }),
      );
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
