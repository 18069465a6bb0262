// Usage: paperclip.js MODULE HOST BOX EDIT [WORD...]
// Stages, runs the script EDIT in the sandbox, and restores. Each call has WORD... before it.
// Prints the seconds of the stage and of the restore, and this process's peak memory in bytes.
import { runProgram } from "../tests/node/world.js";

const [module, host, box, edit, ...prefix] = process.argv.slice(2);
const { prepareCommandManagedRuntime } = await import(module);
const runner = {
  async execute({ command, args, stdin }) {
    const { status, out, err } = await runProgram([...prefix, command, ...args], { input: stdin });
    return { exitCode: status, timedOut: false, stdout: String(out), stderr: String(err) };
  },
};

async function timed(work) {
  const start = performance.now();
  return [await work(), (performance.now() - start) / 1000];
}

const [prepared, staging] = await timed(() =>
  prepareCommandManagedRuntime({
    runner,
    spec: { remoteCwd: box },
    adapterKey: "bench",
    workspaceLocalDir: host,
  }),
);
await runProgram(["sh", "-ec", edit]);
const [, restoring] = await timed(() => prepared.restoreWorkspace());
console.log(staging, restoring, process.resourceUsage().maxRSS * 1024);
