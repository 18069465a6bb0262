// A drop-in for `@paperclipai/adapter-utils/command-managed-runtime`. See docs/paperclip.md.
import { access } from "node:fs/promises";

import { SandsyncError } from "../errors.js";
import { quote } from "../shell.js";
import { Context, execute, timeoutOf } from "./context.js";
import { checkAsset, restoreAsset, stageExtras } from "./extras.js";
import { baselineFor, identify, idInBaseline, readSeed } from "./resume.js";
import { findTrees, restoreTree, stageTrees } from "./trees.js";
import type { CommandManagedRuntimeInput, PreparedRuntime } from "./types.js";

export type * from "./types.js";

const knownOptions = Object.keys({
  runner: true,
  spec: true,
  adapterKey: true,
  workspaceLocalDir: true,
  workspaceRemoteDir: true,
  syncWorkspace: true,
  workspaceInboundMode: true,
  workspaceDurableSeed: true,
  workspaceBaseline: true,
  workspaceGitSnapshot: true,
  workspaceExclude: true,
  preserveAbsentOnRestore: true,
  assets: true,
  additionalSources: true,
  installCommand: true,
  detectCommand: true,
  onProgress: true,
  onRuntimeProgress: true,
  runtimeSpan: true,
  stateDir: true,
  onConflict: true,
} satisfies Record<keyof CommandManagedRuntimeInput, true>);

function refuseUnless(holds: boolean, message: string): void {
  if (!holds) throw new SandsyncError("invalid_argument", message);
}

function checkOptions(input: CommandManagedRuntimeInput): void {
  for (const [name, value] of Object.entries(input)) {
    refuseUnless(
      value === undefined || knownOptions.includes(name),
      `sandsync has no option ${name}`,
    );
  }
  const given: Partial<CommandManagedRuntimeInput> = input;
  for (const name of ["runner", "spec", "adapterKey", "workspaceLocalDir"] as const) {
    refuseUnless(Boolean(given[name]), `${name} is missing`);
  }
  const mode = input.workspaceInboundMode ?? "host_current";
  refuseUnless(
    ["host_current", "durable_seed", "adopt_remote"].includes(mode),
    `sandsync has no workspaceInboundMode '${mode}'`,
  );
  refuseUnless(
    !input.workspaceGitSnapshot || input.workspaceBaseline !== undefined,
    "workspaceGitSnapshot is only taken with the workspaceBaseline that came with it",
  );
  refuseUnless(
    /^[^/]+$/.test(input.adapterKey) && !/^\.\.?$/.test(input.adapterKey),
    "adapterKey is not a simple name",
  );
  input.assets?.forEach(checkAsset);
}

async function exists(path: string): Promise<boolean> {
  try {
    await access(path);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return false;
    throw error;
  }
}

/** A failure is only a warning: the program may be there all the same. */
async function install(input: CommandManagedRuntimeInput): Promise<void> {
  const [command, detect] = [input.installCommand?.trim(), input.detectCommand?.trim()];
  if (!command) return;
  const probe = detect ? await execute(input, `command -v ${quote(detect)} >/dev/null 2>&1`) : null;
  if (probe?.exitCode === 0 && !probe.timedOut) return;
  const { exitCode, timedOut, stdout, stderr } = await execute(input, command);
  if (exitCode === 0 && !timedOut) return;
  const outcome = timedOut ? "timed out" : `exited ${String(exitCode)}`;
  const printed = JSON.stringify((stderr || stdout).trimEnd().slice(-480));
  console.warn(`[paperclip] managed-runtime install command ${outcome}: ${command} :: ${printed}`);
}

/** Each step runs although an earlier one failed. Then the first failure is thrown. */
async function attemptAll(steps: (() => Promise<void>)[]): Promise<void> {
  const failures: unknown[] = [];
  for (const step of steps) await step().catch((error: unknown) => failures.push(error));
  if (failures.length > 0) throw failures[0];
}

function restore(context: Context, sandboxId: string, trees: string[]): Promise<void> {
  const restoreTrees = (): Promise<void> =>
    attemptAll([
      ...trees.map((tree) => () => restoreTree(context, sandboxId, tree)),
      () => context.status("finalize", "Finalizing workspace"),
    ]);
  const hooked = (context.input.assets ?? []).filter((asset) => asset.restore);
  return attemptAll([
    ...(trees.length > 0 ? [() => context.span("restore.workspace", restoreTrees)] : []),
    ...hooked.map(
      (asset) => () =>
        context.span(`restore.asset.${asset.key}`, () => restoreAsset(context, asset)),
    ),
  ]);
}

export async function prepareCommandManagedRuntime(
  input: CommandManagedRuntimeInput,
): Promise<PreparedRuntime> {
  checkOptions(input);
  const knownId = input.workspaceBaseline && idInBaseline(input.workspaceBaseline);
  const isReplay = input.workspaceInboundMode === "durable_seed";
  const seed = isReplay ? await readSeed(input.workspaceDurableSeed) : undefined;
  const isSynced = input.syncWorkspace !== false && (await exists(input.workspaceLocalDir));
  const trees = !isSynced
    ? []
    : seed
      ? Object.keys(seed)
      : await findTrees(input.workspaceLocalDir);

  return Context.use(input, input.onProgress, async (context) => {
    await install(input);
    const sandbox = isSynced ? await identify(context, knownId) : { id: "", isNew: true };
    const sandboxId = sandbox.id;
    const stage = (): ReturnType<typeof stageTrees> => stageTrees(context, sandbox, trees, seed);
    const workspaceSyncSnapshot = isSynced
      ? {
          baseline: baselineFor(sandboxId),
          gitSnapshot: await context.span("stage.workspace", stage),
        }
      : null;
    return {
      spec: {
        transport: "sandbox",
        provider: input.spec.providerKey ?? "sandbox",
        sandboxId: input.spec.leaseId ?? "managed",
        remoteCwd: context.remoteDir,
        timeoutMs: timeoutOf(input),
        apiKey: null,
      },
      workspaceLocalDir: input.workspaceLocalDir,
      workspaceRemoteDir: context.remoteDir,
      runtimeRootDir: context.runtimeRoot,
      ...(await stageExtras(context)),
      workspaceSyncSnapshot,
      restoreWorkspace: (onProgress) =>
        Context.use(input, onProgress ?? input.onProgress, (later) =>
          restore(later, sandboxId, trees),
        ),
    };
  });
}
