// What the steps of one preparation or one restore share.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, posix } from "node:path";

import { SandsyncError } from "../errors.js";
import type { WorkspaceOptions } from "../options.js";
import type { Progress, Report } from "../reports.js";
import type { Adapter } from "../targets.js";
import { Transport } from "../transport.js";
import { Workspace } from "../workspace.js";
import type { CommandManagedRuntimeInput, RuntimeProgressSink } from "./types.js";

export const runtimeDir = ".paperclip-runtime";

export function timeoutOf({ spec }: CommandManagedRuntimeInput): number {
  return spec.timeoutMs && spec.timeoutMs > 0 ? spec.timeoutMs : 300_000;
}

/** One call of the runner. The workspace may be missing, so it starts at the root. */
export function execute(
  input: CommandManagedRuntimeInput,
  script: string,
  { stdin, timeoutMs = timeoutOf(input) }: { stdin?: string; timeoutMs?: number } = {},
): ReturnType<CommandManagedRuntimeInput["runner"]["execute"]> {
  const command = input.spec.shellCommand === "bash" ? "bash" : "sh";
  return input.runner.execute({ command, args: ["-c", script], cwd: "/", stdin, timeoutMs });
}

function adapterFor(input: CommandManagedRuntimeInput): Adapter {
  const { runner } = input;
  const syncIn = runner.syncIn?.bind(runner);
  const syncOut = runner.syncOut?.bind(runner);
  const native = syncIn && syncOut && { syncIn, syncOut };
  return {
    ...native,
    limits: { maxConcurrentCalls: native && !runner.allowConcurrentSyncOperations ? 1 : 4 },
    async exec({ command, input: stdin, timeoutMs }) {
      const result = await execute(input, command, { stdin: stdin || undefined, timeoutMs });
      if (result.timedOut) throw new SandsyncError("timed_out", "the runner's call timed out");
      return { status: result.exitCode, out: result.stdout, err: result.stderr };
    },
  };
}

export async function withTempDir<T>(work: (dir: string) => Promise<T>): Promise<T> {
  const dir = await mkdtemp(join(tmpdir(), "sandsync-"));
  try {
    return await work(dir);
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

export class Context {
  readonly remoteDir: string;
  readonly runtimeRoot: string;

  private constructor(
    readonly input: CommandManagedRuntimeInput,
    readonly transport: Transport,
    private readonly sink: RuntimeProgressSink | undefined,
  ) {
    this.remoteDir = input.workspaceRemoteDir ?? input.spec.remoteCwd;
    this.runtimeRoot = posix.join(this.remoteDir, runtimeDir, input.adapterKey);
  }

  /** Nothing stays open afterwards, since Paperclip has no call with which to close it. */
  static async use<T>(
    input: CommandManagedRuntimeInput,
    sink: RuntimeProgressSink | undefined,
    work: (context: Context) => Promise<T>,
  ): Promise<T> {
    const transport = await Transport.open(adapterFor(input), { callTimeoutMs: timeoutOf(input) });
    try {
      return await work(new Context(input, transport, sink));
    } finally {
      await transport.close();
    }
  }

  async withWorkspace<T>(
    options: WorkspaceOptions,
    work: (workspace: Workspace) => Promise<T>,
  ): Promise<T> {
    const workspace = await Workspace.open(this.transport, {
      stateDir: this.input.stateDir,
      runtimeDir,
      adapterKey: this.input.adapterKey,
      onProgress: (event) => this.#showProgress(event),
      ...options,
    });
    try {
      return await work(workspace);
    } finally {
      await workspace.close();
    }
  }

  span<T>(name: string, work: () => Promise<T>): Promise<T> {
    return this.input.runtimeSpan ? this.input.runtimeSpan(name, work) : work();
  }

  async status(phase: Progress["phase"], message: string): Promise<void> {
    await ignoringFailure(() => this.input.onRuntimeProgress?.({ phase, message }));
  }

  /** For what must not go unseen, also where there is no sink. */
  async warn(text: string): Promise<void> {
    const line = text.replace(/\p{Cc}/gu, encodeURIComponent); // A sandbox chooses the paths in it.
    if (this.sink) await this.#say(line);
    else console.warn(`[paperclip] ${line}`);
  }

  /** `top` is the workspace's path in Paperclip's. */
  async tellOf(report: Report, top = ""): Promise<void> {
    for (const warning of report.warnings) await this.warn(`Warning: ${warning}`);
    for (const found of report.conflicts) {
      const keptAt =
        found.keptAt?.startsWith("/") === false ? posix.join(top, found.keptAt) : found.keptAt;
      const conflict = { ...found, path: posix.join(top, found.path), keptAt };
      const copy = keptAt ? `; the other version is in ${JSON.stringify(keptAt)}` : "";
      await this.warn(`Conflict in ${JSON.stringify(conflict.path)} (${conflict.code})${copy}`);
      await this.input.onConflict?.(conflict);
    }
  }

  async #say(text: string): Promise<void> {
    await ignoringFailure(() => this.sink?.(`[paperclip] ${text}\n`));
  }

  /** In Paperclip's words and units, which its interface reads. */
  async #showProgress({ phase, label, done = 0, total }: Progress): Promise<void> {
    if (phase === "finalize") return;
    const step = label.replace(/ sandbox$/, " environment");
    if (total === undefined) return this.status(phase, step);
    const percent = done < total ? Math.floor((100 * done) / total) : 100;
    const megabytes = [done, total].map((bytes) => (bytes / 2 ** 20).toFixed(1)).join("/");
    const message = `${step}: ${String(percent)}% (${megabytes} MB)`;
    await Promise.all([this.#say(message), this.status(phase, message)]);
  }
}

/** As in Paperclip, a sink that fails does not fail the transfer. */
async function ignoringFailure(tell: () => unknown): Promise<void> {
  try {
    await tell();
  } catch (error) {
    console.warn("[paperclip] a progress sink failed:", error);
  }
}
