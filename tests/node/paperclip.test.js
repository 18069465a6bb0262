// What the drop-in adds to Paperclip's behaviour. paperclip/ runs Paperclip's own tests.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { cpSync, rmSync } from "node:fs";
import { test } from "node:test";

import { prepareCommandManagedRuntime } from "../../bindings/node/lib/paperclip/index.js";
import { paperclipRunner, runProgram, world } from "./world.js";

function scene(t) {
  const w = world(t);
  const lines = [];
  const prepare = (options, remote = "box") =>
    prepareCommandManagedRuntime({
      runner: paperclipRunner,
      spec: { remoteCwd: w.at(remote) },
      adapterKey: "agent",
      workspaceLocalDir: w.at("host"),
      stateDir: w.at("state"),
      onProgress: (line) => void lines.push(line),
      ...options,
    });
  const sh = async (dir, script) => {
    const git = 'git() { command git -c user.name=A -c user.email=a@example.com "$@"; }';
    const { status, out, err } = await runProgram([
      "sh",
      "-ec",
      `${git}; cd ${w.at(dir)}; ${script}`,
    ]);
    assert.equal(status, 0, String(err));
    return String(out).trim();
  };
  return { ...w, lines, prepare, sh };
}

test("a conflict keeps both versions, and reaches the callback and the sink", async (t) => {
  const w = scene(t);
  const conflicts = [];
  const prepared = await w.prepare({ onConflict: (conflict) => conflicts.push(conflict) });
  assert.match(w.lines.join(""), /^\[paperclip\] Syncing workspace to environment: 100%/m);
  w.write("host/a", "host\n");
  w.write("box/a", "box\n");
  await prepared.restoreWorkspace();
  assert.deepEqual([w.read("host/a"), w.read(`host/${conflicts[0].keptAt}`)], ["host\n", "box\n"]);
  assert.match(w.lines.join(""), /^\[paperclip\] Conflict in "a"/m);
});

test("a restore resumes after a restart, and spares what the host did meanwhile", async (t) => {
  const w = scene(t);
  w.write("host/b", "b\n");
  w.write("host/c", "c\n");
  const { baseline } = (await w.prepare()).workspaceSyncSnapshot;
  await w.sh("box", "echo box > a; rm c; rm -r .paperclip-runtime");
  w.write("host/b", "host\n");
  const resume = {
    workspaceInboundMode: "adopt_remote",
    workspaceBaseline: structuredClone(baseline),
  };
  await w.sh("", "cp -a host moved");
  for (const other of [
    { stateDir: w.at("other") },
    { workspaceLocalDir: w.at("moved") },
    { adapterKey: "b" },
  ]) {
    await assert.rejects(w.prepare({ ...resume, ...other }), { code: "not_staged" });
  }
  await (await w.prepare(resume)).restoreWorkspace();
  assert.equal(await w.sh("host", "cat *"), "box\nhost");
});

test("a durable seed replays the staged files in a new sandbox", async (t) => {
  const w = scene(t);
  await w.sh("host", "git init -q; git add a; git commit -qm one; echo dirty > b");
  const workspaceDurableSeed = {
    workspaceArchivePath: w.at("seed/work"),
    gitArchivePath: w.at("seed/git"),
  };
  const { baseline, gitSnapshot } = (await w.prepare({ workspaceDurableSeed }))
    .workspaceSyncSnapshot;
  assert.equal(gitSnapshot.headCommit, await w.sh("host", "git rev-parse HEAD"));
  rmSync(w.at("box"), { recursive: true });
  w.write("host/b", "later\n");

  const replay = (workspaceArchiveSha256, options) =>
    w.prepare({
      workspaceInboundMode: "durable_seed",
      workspaceDurableSeed: { ...workspaceDurableSeed, workspaceArchiveSha256 },
      workspaceBaseline: baseline,
      workspaceGitSnapshot: gitSnapshot,
      ...options,
    });
  const digest = createHash("sha256").update(w.read("seed/work")).digest("hex");
  await assert.rejects(replay("0".repeat(64)), /workspace_durable_seed_digest_mismatch/);
  await assert.rejects(replay(digest, { stateDir: w.at("other") }), /workspaceDurableSeed names/);
  const prepared = await replay(digest);
  assert.equal(w.read("box/b"), "dirty\n");
  await w.sh("box", "echo work > a; git commit -qam two");
  await prepared.restoreWorkspace();
  assert.equal(await w.sh("host", "cat a b; git log --format=%s"), "work\nlater\ntwo\none");
});

test("the seed of a turn that sent nothing replays all the same", async (t) => {
  const w = scene(t);
  const workspaceDurableSeed = { workspaceArchivePath: w.at("seed") };
  await (await w.prepare({ workspaceDurableSeed })).restoreWorkspace();
  await w.prepare({ workspaceDurableSeed });
  const prepared = await w.prepare(
    { workspaceDurableSeed, workspaceInboundMode: "durable_seed" },
    "new",
  );
  await w.sh("new", "echo work >> a");
  await prepared.restoreWorkspace();
  assert.equal(w.read("host/a"), "a\nwork\n");
});

test("a warm sandbox stays known after a git clean, and is refused without its state", async (t) => {
  const w = scene(t);
  const first = await w.prepare();
  await w.sh("box", "rm -r .paperclip-runtime; echo work > new");
  await first.restoreWorkspace();
  w.write("host/a", "later\n");
  const warm = { workspaceInboundMode: "adopt_remote" };
  await assert.rejects(w.prepare({ ...warm, stateDir: w.at("other") }), { code: "not_staged" });
  await (await w.prepare(warm)).restoreWorkspace();
  assert.equal(await w.sh("host", "cat a new"), "later\nwork");
});

for (const inGit of [false, true]) {
  test(`preserved and excluded paths never come back ${inGit ? "in" : "outside"} git`, async (t) => {
    const w = scene(t);
    for (const path of [".codex/config", ".claude/sub/tracked"]) w.write(`host/${path}`, "host\n");
    if (inGit) await w.sh("host", "git init -q; git add .; git commit -qm one");
    w.write("host/.claude/sub/secret", "");
    const options = {
      workspaceExclude: [".claude"],
      preserveAbsentOnRestore: [".claude", ".codex"],
    };
    const prepared = await w.prepare(options);
    assert.deepEqual(
      [".codex/config", ".claude/sub/tracked", ".claude/sub/secret"].map((path) =>
        w.has(`box/${path}`),
      ),
      [true, inGit, false],
    );
    await w.sh(
      "box",
      `echo work > a; ${inGit ? "git commit -qam two" : ":"}; echo box | tee .codex/auth .codex/config`,
    );
    await prepared.restoreWorkspace();
    assert.equal(await w.sh("host", "cat a .codex/*"), "work\nhost");
    if (inGit) assert.equal(await w.sh("host", "git log --format=%s"), "two\none");
    await w.prepare(options);
    assert.equal(await w.sh("box", "cat .codex/auth .codex/config"), "box\nhost");
  });
}

for (const inGit of [false, true]) {
  test(`no option releases what .sandsyncignore keeps home ${inGit ? "in" : "outside"} git`, async (t) => {
    const w = scene(t);
    for (const path of [".codex/config", ".codex/key.pem", "private/k.log"])
      w.write(`host/${path}`, "");
    if (inGit) await w.sh("host", "git init -q; git add .; git commit -qm one");
    await w.sh(
      "host",
      "touch .codex/auth.json private/key; printf '%s\\n' auth.json '*.pem' private/ > .sandsyncignore",
    );
    await w.prepare({ workspaceExclude: ["*.log"], preserveAbsentOnRestore: [".codex", "none"] });
    assert.equal(await w.sh("box", "find .codex *"), ".codex\n.codex/config\na");
  });
}

test("a deleted file that .sandsyncignore keeps home does not travel in the history", async (t) => {
  const w = scene(t);
  w.write("host/.codex/key.pem", "secret");
  await w.sh(
    "host",
    "echo '*.pem' > .sandsyncignore; git init -q; git add .; git commit -qm one; rm -r .codex",
  );
  await w.prepare({ preserveAbsentOnRestore: [".codex"] });
  assert.equal(await w.sh("box", "git show HEAD:.codex/key.pem || cat a"), "a");
  assert.match(w.lines.join(""), /history/);
});

test("a repository under a preserved path arrives with its files", async (t) => {
  const w = scene(t);
  await w.sh("host", "git init -q; git add .; git commit -qm one");
  w.write("host/.claude/skills/s", "skill");
  await w.sh("host/.claude/skills", "git init -q; git add .; git commit -qm one");
  await w.prepare({ preserveAbsentOnRestore: [".claude"] });
  assert.equal(w.read("box/.claude/skills/s"), "skill");
});

test("an adoption that fails can be repeated", async (t) => {
  const w = scene(t);
  await w.sh("", "cp -a host box; echo work > box/new");
  const warm = { workspaceInboundMode: "adopt_remote" };
  w.write("host/.sandsyncignore", "\0");
  await assert.rejects(w.prepare(warm), { code: "invalid_argument" });
  rmSync(w.at("host/.sandsyncignore"));
  await w.prepare(warm);
  w.write("host/a", "later\n");
  await (await w.prepare(warm)).restoreWorkspace();
  assert.equal(await w.sh("host", "cat a new"), "later\nwork");
});

test("each repository inside the workspace keeps its own history", async (t) => {
  const w = scene(t);
  const inner = ".paperclip-repositories/lib";
  w.write(`host/${inner}/f`, "f\n");
  await w.sh(`host/${inner}`, "git init -q; git add f; git commit -qm one");
  await w.sh(
    "host",
    "git init -q; echo .paperclip-repositories > .git/info/exclude; git add a; git commit -qm top",
  );
  for (const name of ["two", "three"]) {
    const prepared = await w.prepare();
    assert.equal(prepared.workspaceSyncSnapshot.gitSnapshot.repositories[0].path, inner);
    await w.sh(`box/${inner}`, `echo ${name} > f; git commit -qam ${name}`);
    await prepared.restoreWorkspace();
  }
  assert.equal(
    await w.sh(`host/${inner}`, "git status -s; git log --format=%s"),
    "three\ntwo\none",
  );
});

test("a repository's dependency trees stay, and its tracked vendor files come back", async (t) => {
  const w = scene(t);
  w.write("host/vendor/v", "v\n");
  await w.sh("host", "git init -q; git add .; git commit -qm one; git rm -q a");
  w.write("host/ui/node_modules/mine", "");
  const prepared = await w.prepare();
  assert.ok(!w.has("box/ui/node_modules"));
  await w.sh(
    "box",
    "git reset -q --hard; echo work > vendor/v; mkdir node_modules; touch node_modules/x",
  );
  await prepared.restoreWorkspace();
  assert.equal(await w.sh("host", "git status -s"), "M vendor/v\n?? ui/");
});

test("a runner's own transfers carry the files, one call at a time", async (t) => {
  const w = scene(t);
  const counts = { syncIn: 0, syncOut: 0, running: 0 };
  const carryOut = (name) => async (operations) => {
    assert.equal(counts.running++, 0);
    counts[name]++;
    for (const { files, postUploadCommands = [] } of operations) {
      for (const file of files) cpSync(file.sourcePath, file.targetPath, { recursive: true });
      for (const { command } of postUploadCommands) {
        assert.equal((await runProgram(["sh", "-c", command])).status, 0);
      }
    }
    counts.running--;
    const totals = { filesTransferred: 1, bytesTransferred: 0 };
    return { operations: operations.map(({ operationId }) => ({ operationId, ...totals })) };
  };
  w.write("host/large", randomBytes(1_000_000));
  const runner = { ...paperclipRunner, syncIn: carryOut("syncIn"), syncOut: carryOut("syncOut") };
  const prepared = await w.prepare({ runner, assets: [{ key: "k", localDir: w.at("host") }] });
  await w.sh("box", `cmp large ${prepared.assetDirs.k}/large; gzip large`);
  await prepared.restoreWorkspace();
  assert.deepEqual(w.read("host/large.gz", null), w.read("box/large.gz", null));
  assert.ok(counts.syncIn > 1 && counts.syncOut > 0);
});

test("excludes mean what they mean to tar", async (t) => {
  const w = scene(t);
  for (const path of [
    "x/y",
    "d/x/y",
    "xx/y",
    "s/a.log",
    "s/t/b.log",
    "top.log",
    "k",
    "d/k",
    "!n",
    "#c",
    "p/q",
  ]) {
    w.write(`host/${path}`, "");
  }
  const workspaceExclude = ["x/y", "s/*.log", "*/k", "!n", "#c", "p/*"];
  await w.prepare({ workspaceExclude });
  const flags = workspaceExclude.map((pattern) => `'--exclude=${pattern}'`).join(" ");
  const byTar = await w.sh("host", `tar -c ${flags} -- * | tar -t | grep -v /$ | sort`);
  assert.equal(await w.sh("box", "find * -type f | sort"), byTar);
});

test("work that may not come back is kept in a revision", async (t) => {
  const w = scene(t);
  const prepared = await w.prepare();
  await w.sh("box", "ln -s /etc/hostname leads-out; git init -q");
  await prepared.restoreWorkspace();
  assert.ok(!w.has("host/leads-out"));
  assert.match(
    w.lines.join(""),
    /leads-out.*\n.*kept in revision \d.*\n.*No revision holds these.*".git"/,
  );
});

test("assets are put back each time, and their hooks run although the restore fails", async (t) => {
  const w = scene(t);
  w.write("home/auth", "host");
  const found = [];
  const restore = async ({ assetDir, readFile }) => {
    found.push(String(await readFile(`${assetDir}/auth`)));
    found.push(await readFile(`${assetDir}/none`).catch((error) => error.code));
  };
  const assets = ["one", "two"].map((key) => ({ key, localDir: w.at("home"), restore }));
  const { assetDirs } = await w.prepare({ assets });
  await w.sh("", `echo agent > ${assetDirs.one}/auth; touch ${assetDirs.one}/none`);
  const prepared = await w.prepare({ assets });
  rmSync(w.at("host"), { recursive: true });
  await assert.rejects(prepared.restoreWorkspace(), { code: "not_found" });
  assert.deepEqual(found, ["host", "ENOENT", "host", "ENOENT"]);
});

test("an option that cannot be honoured is refused by name, before any call", async (t) => {
  const w = scene(t);
  w.write("seed.tar", Buffer.alloc(1024));
  for (const options of [
    { workspaceFuture: true },
    { adapterKey: undefined },
    { workspaceBaseline: {} },
    { workspaceInboundMode: "other" },
    { workspaceBaseline: { exclude: [], entries: new Map() } },
    { workspaceGitSnapshot: { headCommit: "0" } },
    {
      workspaceDurableSeed: { workspaceArchivePath: w.at("seed.tar") },
      workspaceInboundMode: "durable_seed",
    },
  ]) {
    const runner = { execute: () => assert.fail("the runner was called") };
    await assert.rejects(w.prepare({ runner, ...options }), new RegExp(Object.keys(options)[0]));
  }
});
