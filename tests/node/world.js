// Two temporary directories, and an adapter whose sandbox is this machine.
import { spawn } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { Workspace } from "../../bindings/node/lib/index.js";

export function runProgram([program, ...words], { input, signal, timeoutMs } = {}) {
  return new Promise((resolve, reject) => {
    const child = spawn(program, words, { signal, timeout: timeoutMs, killSignal: "SIGKILL" });
    const [out, err] = [[], []];
    child.stdout.on("data", (bytes) => out.push(bytes));
    child.stderr.on("data", (bytes) => err.push(bytes));
    child.stdin.on("error", () => {}).end(input);
    child.on("error", reject);
    child.on("close", (status) =>
      resolve({ status, out: Buffer.concat(out), err: Buffer.concat(err) }),
    );
  });
}

export const box = { exec: (request) => runProgram(["sh", "-c", request.command], request) };

export const paperclipRunner = {
  async execute({ command, args, stdin }) {
    const { status, out, err } = await runProgram([command, ...args], { input: stdin });
    return { exitCode: status, timedOut: false, stdout: String(out), stderr: String(err) };
  },
};

export const paths = (items) => items.map((item) => item.path).sort();

export async function until(holds) {
  for (const deadline = Date.now() + 60_000; !holds(); await sleep(20)) {
    if (Date.now() > deadline) throw new Error("it never came to hold");
  }
}

export function isRunning(pid) {
  try {
    return !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export function world(test) {
  const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "sandsync-test-")));
  const opened = [];
  test.after(async () => {
    for (const one of opened) await one.close();
    fs.rmSync(top, { recursive: true, force: true });
  });
  const at = (path = "") => join(top, path);
  const write = (path, content) => {
    fs.mkdirSync(dirname(at(path)), { recursive: true });
    fs.writeFileSync(at(path), content);
  };
  write("host/a", "a\n");
  return {
    at,
    write,
    read: (path, encoding = "utf8") => fs.readFileSync(at(path), encoding),
    has: (path) => fs.existsSync(at(path)),
    async open(sandbox = box, { name = "box", ...options } = {}) {
      const names = {
        hostDir: at("host"),
        sandboxDir: at(name),
        sandboxId: name,
        stateDir: at("state"),
      };
      return opened[opened.push(await Workspace.open(sandbox, { ...names, ...options })) - 1];
    },
  };
}
