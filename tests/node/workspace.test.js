import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { copyFile, readFile, writeFile } from "node:fs/promises";
import { relative } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import * as sandsync from "../../bindings/node/lib/index.js";
import { box, isRunning, paths, runProgram, until, world } from "./world.js";

const { SandsyncError, Transport, local, prefix, ssh } = sandsync;

test("a round trip on each kind of target", async (t) => {
  const w = world(t);
  w.write("host/x.log", "stays");
  execFileSync(fileURLToPath(new URL("../support/write-ssh-config", import.meta.url)), {
    cwd: w.at(),
  });
  const overSsh = ssh("box", { configFile: w.at("ssh_config"), connectTimeoutMs: 60_000 });
  const targets = [box, local(), prefix(["env"]), prefix(["env"], { binary: true }), overSsh];
  for (const [number, target] of targets.entries()) {
    const hostDir = relative(".", w.at("host"));
    const workspace = await w.open(target, { name: `box${number}`, hostDir });
    assert.ok(!paths((await workspace.stage({ exclude: ["*.log"] })).added).includes("x.log"));
    const command = `echo $my_Value | tee new${number}; printf '\\377' >&2; exit 3`;
    const result = await workspace.run(command, { env: { my_Value: "é😀\ud800" } });
    assert.deepEqual([result.status, result.out, result.errBase64], [3, "é😀\ufffd\n", "/w=="]);
    const { added, conflicts, leftBehind } = await workspace.restore();
    assert.deepEqual([paths(added), conflicts, leftBehind], [[`new${number}`], [], []]);
  }
});

test("revisions, conflicts and saved state", async (t) => {
  const w = world(t);
  const workspace = await w.open();
  const first = (await workspace.stage()).revision;
  w.write("box/a", "box\n");
  w.write("host/a", "host\n");
  assert.deepEqual(paths((await workspace.status()).hostChanges.modified), ["a"]);
  assert.match((await workspace.diff({ since: "start", patch: true })).patch, /\+box/);
  const saved = (await workspace.save()).revision;
  assert.equal(w.read(`host/${(await workspace.restore()).conflicts[0].keptAt}`), "box\n");
  await workspace.resolve("sandbox");
  assert.equal(w.read("host/a"), "box\n");
  await workspace.rewind(first);
  assert.equal(w.read("host/a"), "a\n");
  await (await w.open(box, { name: "fork" })).stage({ fromRevision: saved });
  assert.equal(w.read("fork/a"), "box\n");
  const fork = (await sandsync.listSavedState(w.at("state"))).find(({ id }) => id === "fork");
  await sandsync.removeSavedState(fork.name, w.at("state"));
  assert.equal((await sandsync.listSavedState(w.at("state"))).length, 1);
});

test("an error has its code and its report", async (t) => {
  const w = world(t);
  const workspace = await w.open();
  await assert.rejects(workspace.restore(), { name: "SandsyncError", code: "not_staged" });
  await assert.rejects(workspace.stage({ excludes: [] }), /excludes is not a known field/);
  const assets = [{ key: "k", dir: w.at("host"), provision: () => "exit 9" }];
  const error = await workspace.stage({ assets }).catch((thrown) => thrown);
  assert.deepEqual(
    [error.code, error.status, paths(error.report.added)],
    ["command_failed", 9, ["a"]],
  );
  await workspace.close();
  await assert.rejects(workspace.stage(), /closed/);
  await assert.rejects(w.open(box, { hostDir: w.at("none") }), { code: "not_found" });
});

test("an adapter's failure is the cause, and its code is kept", async () => {
  const down = new Error("down");
  const lost = new SandsyncError("sandbox_lost", "gone");
  for (const [exec, expected] of [
    [() => Promise.reject(down), { code: "outcome_unknown", cause: down }],
    [() => ({ out: "no status" }), { code: "outcome_unknown" }],
    [() => ({ status: NaN }), { code: "outcome_unknown" }],
    [() => undefined, { code: "outcome_unknown" }],
    [() => ({ status: 0, out: "x".repeat(65 << 20) }), { code: "limit_exceeded" }],
    [() => Promise.reject(lost), { code: "sandbox_lost" }],
  ]) {
    const transport = await Transport.open({ exec }, { backoffMs: 1 });
    await assert.rejects(transport.diagnose(), expected);
    await transport.close();
  }
});

test("each call's callbacks run in its own context", async (t) => {
  const w = world(t);
  const storage = new AsyncLocalStorage();
  const seen = new Set();
  w.write("host/large", randomBytes(3_000_000));
  const turn = async (name) => {
    const note = (kind) => seen.add(`${name} ${kind} ${storage.getStore()}`);
    const exec = (request) => note("exec") && box.exec(request);
    const workspace = await w.open({ exec }, { name, onProgress: () => note("progress") });
    await storage.run(name, () => workspace.stage());
  };
  await Promise.all([turn("one"), turn("two")]);
  const expected = ["one exec one", "one progress one", "two exec two", "two progress two"];
  assert.deepEqual([...seen].sort(), expected);
});

test("a restore overlaps a run, which a signal or a callback's exception ends", async (t) => {
  const w = world(t);
  const workspace = await w.open();
  await workspace.stage();
  const command = "echo $$ > pid; echo started; exec sleep 600";
  const controller = new AbortController();
  let started = false;
  const running = workspace.run(command, {
    signal: controller.signal,
    onOut: () => (started = true),
  });
  await until(() => started);
  assert.deepEqual(paths((await workspace.restore()).added), ["pid"]);
  controller.abort();
  await assert.rejects(running, { code: "cancelled" });
  await until(() => !isRunning(Number(w.read("box/pid"))));

  await assert.rejects(
    workspace.run(command, { onOut: () => Promise.reject(new RangeError()) }),
    RangeError,
  );
  await until(() => !isRunning(Number(w.read("box/pid"))));
  await assert.rejects(workspace.run("touch never", { signal: controller.signal }), {
    code: "cancelled",
  });
  await assert.rejects(workspace.run("touch never", { signal: controller }), /AbortSignal/);
  await workspace.run(":", { signal: null });
  assert.ok(!w.has("box/never"));
});

test("input and live output can converse", async (t) => {
  const workspace = await world(t).open();
  await workspace.stage();
  let out = "";
  async function* input() {
    yield "one\n";
    await until(() => out === "got one\n");
    yield* ["", Buffer.from("two\n")];
  }
  const onOut = (bytes) => (out += bytes);
  await workspace.run('while read -r x; do echo "got $x"; done', { input: input(), onOut });
  assert.equal(out, "got one\ngot two\n");

  const endless = createReadStream("/dev/zero");
  await workspace.run("head -c 1", { input: endless });
  await until(() => endless.destroyed);
});

test("hooks, fleets and a watch's last round", async (t) => {
  const w = world(t);
  const found = [];
  const asset = {
    key: "my_home",
    dir: w.at("host"),
    helpers: [{ name: "helper", content: Buffer.from("more") }],
    provision: async ({ dir, archive }) => `cd ${dir} && tar -xf ${archive} && cat ../helper >> a`,
    restore: async (at) => found.push(String(await at.readFile("a")), await at.readFile("none")),
  };
  w.write("full/theirs", "");
  const fleet = [await w.open(), await w.open(box, { name: "full" })];
  const [one, full] = await sandsync.stageAll(fleet, { assets: [asset] });
  assert.deepEqual([Object.keys(one.report.assets), full.error.code], [["my_home"], "not_empty"]);
  await fleet[0].restore();
  assert.deepEqual(found, ["a\nmore", null]);

  const controller = new AbortController();
  const onRound = () => (w.write("box/last", "x"), controller.abort());
  await fleet[0].watch({ signal: controller.signal, onRound });
  assert.ok(w.has("host/last"));
  w.write("box/early", "x");
  assert.deepEqual(paths((await fleet[0].watch({ signal: controller.signal })).added), ["early"]);
});

test("a last round that fails is the cause of a callback's exception", async (t) => {
  const w = world(t);
  let isExpired = false;
  const exec = (request) => {
    if (isExpired) throw new sandsync.SandsyncError("auth_failed", "expired");
    return box.exec(request);
  };
  const onRound = () => {
    isExpired = true;
    throw new Error("mine");
  };
  const error = await (await w.open({ exec })).watch({ onRound }).catch((thrown) => thrown);
  assert.deepEqual([error.message, error.cause.code], ["mine", "auth_failed"]);
});

test("files go as bytes within the limit, or by path in one direction", async (t) => {
  const w = world(t);
  const sizes = new Set();
  const noted = (kind, bytes) => sizes.add(`${kind} ${Math.ceil(bytes.length / 400_000)}`) && bytes;
  const adapters = {
    bytes: {
      ...box,
      limits: { maxFileBytes: 400_000 },
      writeFile: (path, bytes) => writeFile(path, noted("write", bytes)),
      readFile: async (path) => noted("read", await readFile(path)),
    },
    paths: { ...box, download: (from, to) => sizes.add("download") && copyFile(from, to) },
  };
  w.write("host/large", randomBytes(1_500_000));
  for (const [name, adapter] of Object.entries(adapters)) {
    const workspace = await w.open(adapter, { name });
    await workspace.stage();
    await workspace.run(`head -c 1500000 /dev/urandom > ${name}`);
    await workspace.restore();
    assert.deepEqual(w.read(`host/${name}`, null), w.read(`${name}/${name}`, null));
  }
  assert.deepEqual([...sizes].sort(), ["download", "read 1", "write 1"]);
});

test("copies, operations and the conformance kit", async (t) => {
  const w = world(t);
  const transport = await Transport.open(box);
  t.after(() => transport.close());
  await transport.push(w.at("host"), w.at("box"));
  const files = [
    { sourcePath: w.at("host/a"), targetPath: w.at("box/b"), kind: "file", mode: 0o600 },
  ];
  const batch = [
    { operationId: "one", files, postUploadCommands: [{ command: "cp b c", cwd: w.at("box") }] },
  ];
  const roots = { hostRoots: [w.at("host")], sandboxRoots: [w.at("box")] };
  assert.equal((await transport.syncIn(batch, roots)).operations[0].filesTransferred, 1);
  await assert.rejects(transport.syncOut(batch, roots), { code: "not_confined" });
  assert.deepEqual(paths(await transport.listDirectory(w.at("box"))), ["a", "b", "c"]);
  assert.deepEqual(paths((await transport.pull(w.at("box"), w.at("out"))).added), ["a", "b", "c"]);
  assert.deepEqual((await transport.check({ sandboxDir: w.at() })).failures, []);
});

test("an open workspace does not hold its program up, and the engine ends with it", async () => {
  const library = JSON.stringify(new URL("../../bindings/node/lib/index.js", import.meta.url));
  const script = `import { Transport, local } from ${library};
    console.log((await (await Transport.open(local())).run("pgrep -P " + process.pid)).out);`;
  const words = [process.execPath, "--input-type=module", "-e", script];
  const { status, out } = await runProgram(words, { timeoutMs: 60_000 });
  assert.deepEqual([status, Number(out) > 1], [0, true]);
  await until(() => !isRunning(Number(out)));

  const missing = await runProgram(["env", "SANDSYNC_ENGINE=/no/engine", ...words]);
  assert.match(String(missing.err), /cannot start '\/no\/engine'/);
});

test("a killed engine fails its calls, and a new one carries on", async (t) => {
  const w = world(t);
  const workspace = await w.open(local());
  await workspace.stage();
  const killing = { ...box, exec: () => new Promise(() => process.kill(engine, "SIGKILL")) };
  const engine = Number((await workspace.run(`pgrep -P ${process.pid} -f "serve --stdio"`)).out);
  await assert.rejects((await w.open(killing)).status(), { code: "outcome_unknown" });
  await assert.rejects(workspace.restore(), { code: "not_started" });
  w.write("box/new", "");
  assert.deepEqual(paths((await (await w.open(local())).restore()).added), ["new"]);
});
