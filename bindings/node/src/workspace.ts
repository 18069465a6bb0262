import { Handle, perform, telling, type Handlers } from "./calls.js";
import { readError, type Failure, type SandsyncError } from "./errors.js";
import type {
  Asset,
  AssetPaths,
  CallOptions,
  DiffOptions,
  ResolveOptions,
  RestoreOptions,
  RevisionName,
  RewindOptions,
  RunOptions,
  Side,
  StageOptions,
  WorkspaceOptions,
} from "./options.js";
import type { Report, RunResult } from "./reports.js";
import { runCommand } from "./run.js";
import type { Target } from "./targets.js";
import { Transport } from "./transport.js";

export interface WatchRound {
  /** Whose changes it carried. */
  side: Side;
  report: Report;
  /** It failed, and will be tried again. */
  error?: SandsyncError;
}

export interface WatchOptions {
  /** Ends the watch, after a last round each way. */
  signal?: AbortSignal;
  /** Cancels that last round. */
  giveUp?: AbortSignal;
  onRound?: (round: WatchRound) => unknown;
  stage?: Omit<StageOptions, "signal">;
  restore?: Omit<RestoreOptions, "signal">;
}

export interface FleetResult {
  report: Report;
  error?: SandsyncError;
}

interface Opened {
  handle: number;
  hostDir: string;
  sandboxDir: string;
  runtimeRoot: string;
}

interface HookParams {
  key: string;
  hook: number;
  dir: string;
  runtimeRoot: string;
}

/**
 * A host directory and its copy in one sandbox. All that it knows is in the state directory, so
 * another process may carry on where this one stopped. A call that fails loses nothing.
 */
export class Workspace {
  readonly hostDir: string;
  readonly sandboxDir: string;
  /** The sandbox directory that holds assets and projects. */
  readonly runtimeRoot: string;
  readonly transport: Transport;
  /** @internal */
  readonly handle: Handle<Opened>;
  readonly #ownsTransport: boolean;
  readonly #assets = new Map<string, Asset>();

  private constructor(handle: Handle<Opened>, transport: Transport, ownsTransport: boolean) {
    this.hostDir = handle.opened.hostDir;
    this.sandboxDir = handle.opened.sandboxDir;
    this.runtimeRoot = handle.opened.runtimeRoot;
    this.transport = transport;
    this.handle = handle;
    this.#ownsTransport = ownsTransport;
  }

  /** Checks the options, and changes nothing. */
  static async open(sandbox: Target | Transport, options: WorkspaceOptions): Promise<Workspace> {
    const transport = sandbox instanceof Transport ? sandbox : await Transport.open(sandbox);
    try {
      const params = { ...options, sandboxDir: await transport.realPath(options.sandboxDir) };
      const handle = await Handle.open<Opened>("workspace", params, transport.handle);
      if (options.onProgress)
        handle.handlers[handle.about("progress")] = telling(options.onProgress);
      return new Workspace(handle, transport, transport !== sandbox);
    } catch (error) {
      if (transport !== sandbox) await transport.close();
      throw error;
    }
  }

  /** Makes the sandbox hold the host's files, and keeps its unrestored work. */
  stage(options: StageOptions = {}): Promise<Report> {
    return this.handle.call("stage", options, this.takeAssets(options.assets, options.dryRun));
  }

  /** Runs a command in the sandbox's directory, at most once. */
  async run(command: string, options: RunOptions = {}): Promise<RunResult> {
    const cwd = options.cwd && (await this.transport.realPath(options.cwd));
    return runCommand(this.handle, command, { ...options, cwd });
  }

  /** Brings the sandbox's changes back. It can be repeated, also while a command runs. */
  restore(options: RestoreOptions = {}): Promise<Report> {
    const handlers = this.takeAssets(options.assets);
    return this.handle.call("restore", this.#withHooks(options), handlers);
  }

  /** Keeps both sides in step until `signal` aborts, and gives the report of its last restore. */
  watch({ stage = {}, restore = {}, ...options }: WatchOptions = {}): Promise<Report> {
    const hooks = this.takeAssets([...(stage.assets ?? []), ...(restore.assets ?? [])]);
    const round = telling(({ side, report, failure }: WatchRound & { failure?: Failure }) =>
      options.onRound?.({ side, report, error: failure && readError(failure) }),
    );
    const params = { ...options, stage, restore: this.#withHooks(restore) };
    return this.handle.call("watch", params, { ...hooks, round });
  }

  /** What `restore` would do. */
  diff(options: DiffOptions = {}): Promise<Report> {
    return this.handle.call("diff", options);
  }

  /** What each side has changed, the open conflicts, and what is left behind. */
  status(options: CallOptions = {}): Promise<Report> {
    return this.handle.call("status", options);
  }

  /** Takes the last restore back. */
  undo(options: CallOptions = {}): Promise<Report> {
    return this.handle.call("undo", options);
  }

  /** Closes open conflicts. */
  resolve(take: Side, options: ResolveOptions = {}): Promise<Report> {
    return this.handle.call("resolve", { ...options, take });
  }

  /** Records the sandbox as a revision, and leaves the host's files as they are. */
  save(options: CallOptions = {}): Promise<Report> {
    return this.handle.call("save", options);
  }

  /** Fills `revisions`, oldest first. */
  log(options: CallOptions = {}): Promise<Report> {
    return this.handle.call("log", options);
  }

  /** Makes the host directory hold a revision. */
  rewind(to: RevisionName, options: RewindOptions = {}): Promise<Report> {
    return this.handle.call("rewind", { ...options, to });
  }

  /** Removes sandsync's own files from the sandbox, unless work is left behind. */
  clean(options: CallOptions = {}): Promise<Report> {
    return this.handle.call("clean", options);
  }

  /** Cancels the calls under way. It restores nothing, and leaves the sandbox as it is. */
  async close(): Promise<void> {
    await this.handle.close();
    if (this.#ownsTransport) await this.transport.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal Remembers them for later restores, and gives what runs their hooks. */
  takeAssets(assets: readonly Asset[] = [], dryRun = false): Handlers {
    for (const asset of dryRun ? [] : assets) this.#assets.set(asset.key, asset);
    const { engine, handlers } = this.handle;
    const provision = async ({ key, ...paths }: AssetPaths & { key: string }): Promise<object> => ({
      command: await assets.find((asset) => asset.key === key)?.provision?.(paths),
    });
    const restore = ({ key, hook, dir, runtimeRoot }: HookParams): unknown => {
      const readFile = async (path: string): Promise<Uint8Array | null> => {
        const asked = { hook, path };
        const file = await perform<{ contentBase64?: string }>(
          engine,
          "asset.read_file",
          asked,
          handlers,
        );
        return file.contentBase64 === undefined ? null : Buffer.from(file.contentBase64, "base64");
      };
      return this.#assets.get(key)?.restore?.({ dir, runtimeRoot, readFile });
    };
    return {
      provision: { answer: provision },
      [this.handle.about("restore_asset")]: telling(restore),
    };
  }

  #withHooks(options: RestoreOptions): RestoreOptions {
    return { ...options, assets: [...this.#assets.values()].filter((asset) => asset.restore) };
  }
}

/** Those with one host directory share one scan. Each fails alone; results keep their order. */
export async function stageAll(
  workspaces: readonly Workspace[],
  options: StageOptions & { concurrency?: number } = {},
): Promise<FleetResult[]> {
  if (!workspaces[0]) return [];
  const handlers: Handlers = {};
  for (const one of workspaces)
    Object.assign(handlers, one.handle.handlers, one.takeAssets(options.assets, options.dryRun));
  const params = { ...options, workspaces: workspaces.map((one) => one.handle.number) };
  const { results } = await perform<{ results: (Report | Failure)[] }>(
    workspaces[0].handle.engine,
    "stage_all",
    params,
    handlers,
  );
  return results.map((result) => {
    if (!("error" in result)) return { report: result };
    const error = readError(result);
    return { report: error.report, error };
  });
}
