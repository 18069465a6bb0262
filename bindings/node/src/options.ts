// Each option means what the C++ option of its name does. A callback may return a promise.
import type { Progress } from "./reports.js";

export type Awaitable<T> = T | PromiseLike<T>;
export type OnConflict = "keep_both" | "host" | "sandbox" | "markers";
export type RevisionName = number | "start";
export type Side = "host" | "sandbox";

/** Sandbox paths, which a command must quote. */
export interface AssetPaths {
  archive: string;
  dir: string;
  runtimeRoot: string;
}

export interface AssetRestore {
  dir: string;
  runtimeRoot: string;
  /** The untrusted bytes of a sandbox file, or null. It works until the hook has ended. */
  readFile: (path: string) => Promise<Uint8Array | null>;
}

/** A host directory that lands in `<runtime root>/<key>`. */
export interface Asset {
  key: string;
  dir?: string;
  exclude?: readonly string[];
  followSymlinks?: boolean;
  /** Small files that are put in the runtime root before the asset's command runs. */
  helpers?: readonly { name: string; content: string | Uint8Array; mode?: number }[];
  /** Builds the command that installs the archive, in place of plain extraction. */
  provision?: (paths: AssetPaths) => Awaitable<string>;
  /** Called by each restore. After a restart, give the asset to `restore` again. */
  restore?: (asset: AssetRestore) => unknown;
}

/** A host directory that lands in `<runtime root>/project-<id>`, and is never restored. */
export interface Project {
  id: string;
  dir: string;
  exclude?: readonly string[];
}

export interface Limits {
  maxBytes?: number;
  maxFiles?: number;
  maxPathLength?: number;
  maxDepth?: number;
}

export interface TransportOptions {
  callTimeoutMs?: number;
  retries?: number;
  backoffMs?: number;
  compression?: "auto" | "zstd" | "gzip" | "none";
}

export interface WorkspaceOptions {
  hostDir: string;
  sandboxDir: string;
  sandboxId: string;
  stateDir?: string;
  runtimeDir?: string;
  adapterKey?: string;
  limits?: Limits;
  lockTimeoutMs?: number;
  revisions?: { off?: boolean; keepDays?: number; keepBytes?: number };
  onProgress?: (event: Progress) => unknown;
}

export interface CallOptions {
  /** Once it aborts, the call winds up and rejects with `cancelled`. */
  signal?: AbortSignal;
}

export interface StageOptions extends CallOptions {
  exclude?: readonly string[];
  include?: readonly string[];
  sendOnly?: readonly string[];
  paths?: readonly string[];
  preserve?: readonly string[];
  forgetLists?: boolean;
  assets?: readonly Asset[];
  projects?: readonly Project[];
  replace?: boolean;
  attach?: boolean;
  adopt?: boolean;
  assetsOnly?: boolean;
  onConflict?: OnConflict;
  gitDepth?: number;
  fromRevision?: RevisionName;
  thenRun?: boolean;
  dryRun?: boolean;
}

export interface RestoreOptions extends CallOptions {
  only?: readonly string[];
  accept?: readonly string[];
  onConflict?: OnConflict;
  adopt?: boolean;
  toDir?: string;
  toRef?: string;
  assets?: readonly Asset[];
  maxDelete?: number;
}

export interface DiffOptions extends CallOptions {
  only?: readonly string[];
  patch?: boolean;
  adopt?: boolean;
  since?: RevisionName;
}

export interface RewindOptions extends CallOptions {
  only?: readonly string[];
  accept?: readonly string[];
  toDir?: string;
}

export interface ResolveOptions extends CallOptions {
  only?: readonly string[];
}

export type Piece = string | Uint8Array;

export interface RunOptions extends CallOptions {
  cwd?: string;
  env?: Readonly<Record<string, string | undefined>>;
  timeoutMs?: number;
  maxOutputBytes?: number;
  input?: Piece | Iterable<Piece> | AsyncIterable<Piece>;
  /** Gets standard output as it comes, and the result then holds none. */
  onOut?: (bytes: Uint8Array) => unknown;
  onErr?: (bytes: Uint8Array) => unknown;
}

export interface CopyOptions extends CallOptions {
  replace?: boolean;
  exclude?: readonly string[];
  keep?: readonly string[];
  preserve?: readonly string[];
  followSymlinks?: boolean;
  sandboxRoot?: string;
  limits?: Limits;
  /** For a pull, `total` is 0. */
  onProgress?: (done: number, total: number) => unknown;
}

export interface ListOptions extends CallOptions {
  exclude?: readonly string[];
  maxDepth?: number;
  sandboxRoot?: string;
  limits?: Limits;
}

export interface SyncOptions extends CallOptions {
  hostRoots: readonly string[];
  sandboxRoots: readonly string[];
  limits?: Limits;
}

export interface CheckOptions extends CallOptions {
  sandboxDir?: string;
  patienceMs?: number;
}
