import { Handle, telling } from "./calls.js";
import type { Operation, SyncResult } from "./operations.js";
import type {
  CallOptions,
  CheckOptions,
  CopyOptions,
  ListOptions,
  RunOptions,
  SyncOptions,
  TransportOptions,
} from "./options.js";
import type {
  ConformanceReport,
  Diagnosis,
  FileInfo,
  Finding,
  Report,
  RunResult,
} from "./reports.js";
import { runCommand } from "./run.js";
import { describe, type Target } from "./targets.js";
import { absolute } from "./wire.js";

/** A way into one sandbox, with no state kept. Several workspaces may share it. */
export class Transport {
  /** @internal */
  readonly handle: Handle;
  readonly #target: Target;

  private constructor(handle: Handle, target: Target) {
    this.handle = handle;
    this.#target = target;
  }

  static async open(target: Target, options: TransportOptions = {}): Promise<Transport> {
    const [params, answers] = describe(target);
    const handle = await Handle.open("transport", { ...params, ...options });
    for (const [method, answer] of Object.entries(answers)) {
      handle.handlers[handle.about(method)] = { answer, isAdapter: true };
    }
    return new Transport(handle, target);
  }

  /** The path as a shell in the sandbox sees it. All members but `syncIn` and `syncOut` use it. */
  async realPath(path: string): Promise<string> {
    return ("realPath" in this.#target ? await this.#target.realPath?.(path) : undefined) ?? path;
  }

  /** Runs a command, at most once. Its failure or timeout is a result. */
  async run(command: string, options: RunOptions = {}): Promise<RunResult> {
    const cwd = options.cwd && (await this.realPath(options.cwd));
    return runCommand(this.handle, command, { ...options, cwd });
  }

  /** Copies a file or a tree into the sandbox. */
  async push(hostPath: string, sandboxPath: string, options: CopyOptions = {}): Promise<Report> {
    return this.#copy("push", absolute(hostPath), await this.realPath(sandboxPath), options);
  }

  /** Copies a file or a tree out. What could run on the host is withheld, and listed as skipped. */
  async pull(sandboxPath: string, hostPath: string, options: CopyOptions = {}): Promise<Report> {
    return this.#copy("pull", await this.realPath(sandboxPath), absolute(hostPath), options);
  }

  async listDirectory(sandboxPath: string, options: ListOptions = {}): Promise<FileInfo[]> {
    const params = { ...(await this.#rooted(options)), path: await this.realPath(sandboxPath) };
    return (await this.handle.call<{ entries: FileInfo[] }>("list", params)).entries;
  }

  /** Carries out operations towards the sandbox, if all their paths are under the roots. */
  syncIn(operations: readonly Operation[], options: SyncOptions): Promise<SyncResult> {
    return this.handle.call("sync_in", { ...options, operations });
  }

  syncOut(operations: readonly Operation[], options: SyncOptions): Promise<SyncResult> {
    return this.handle.call("sync_out", { ...options, operations });
  }

  /** What the sandbox offers, and what would make it faster. */
  async diagnose(sandboxDir = "", options: CallOptions = {}): Promise<Diagnosis> {
    return this.handle.call("diagnose", {
      ...options,
      sandboxDir: await this.realPath(sandboxDir),
    });
  }

  /** Runs the conformance kit. A broken adapter is a finding, not a rejection. */
  async check(options: CheckOptions = {}): Promise<ConformanceReport> {
    const params = { ...options, sandboxDir: await this.realPath(options.sandboxDir ?? "/tmp") };
    const { checks } = await this.handle.call<{ checks: Finding[] }>("check", params);
    const failures = checks.filter(({ verdict }) => verdict === "failed");
    return { checks, failures, passed: failures.length === 0 };
  }

  close(): Promise<void> {
    return this.handle.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #rooted(options: { sandboxRoot?: string }): Promise<object> {
    const sandboxRoot = options.sandboxRoot && (await this.realPath(options.sandboxRoot));
    return { ...options, sandboxRoot };
  }

  async #copy(verb: string, source: string, target: string, options: CopyOptions): Promise<Report> {
    const progress = telling(({ done, total }: { done: number; total: number }) =>
      options.onProgress?.(done, total),
    );
    return this.handle.call(
      verb,
      { ...(await this.#rooted(options)), source, target },
      { progress },
    );
  }
}
