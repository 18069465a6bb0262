// A turn through an SDK's exec call, with the Node package. Run it in an empty directory.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { resolve } from "node:path";

import { Workspace, type Adapter } from "sandsync";

/** Stands in for a provider. Its sandbox is this machine. */
const sdk = {
  id: "demo",
  exec: (command: string): Promise<{ code: number | null; out: string; err: string }> =>
    new Promise((done) => {
      const child = execFile("sh", ["-c", command], { maxBuffer: 1 << 26 }, (_, out, err) => {
        done({ code: child.exitCode, out, err });
      });
      child.stdin?.end();
    }),
};
const sandboxDir = resolve("sandbox");
await mkdir("repo");
await writeFile("repo/notes", "one\n");

const box: Adapter = {
  async exec({ command }) {
    const reply = await sdk.exec(command);
    return { status: reply.code, out: reply.out, err: reply.err };
  },
};

const names = { hostDir: "repo", sandboxDir, sandboxId: sdk.id, stateDir: "state" };
const workspace = await Workspace.open(box, names);
await workspace.stage({ exclude: ["*.log"] });
await workspace.run("sort notes > sorted");
const { added, conflicts, leftBehind } = await workspace.restore();
await workspace.close();

assert.deepEqual([added.map(({ path }) => path), conflicts, leftBehind], [["sorted"], [], []]);
assert.equal(await readFile("repo/sorted", "utf8"), "one\n");
