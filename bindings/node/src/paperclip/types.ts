// The arguments and the result of Paperclip's `prepareCommandManagedRuntime`.
import type { Operation, SyncResult } from "../operations.js";
import type { Conflict } from "../reports.js";

export type RuntimeProgressSink = (line: string) => void | Promise<void>;

export type RuntimeStatusSink = (update: {
  phase: "git_sync" | "config_sync" | "restore" | "export" | "finalize";
  message: string;
}) => void | Promise<void>;

export interface CommandManagedRuntimeRunner {
  allowConcurrentSyncOperations?: boolean;
  execute(input: {
    command: string;
    args?: string[];
    cwd?: string;
    stdin?: string;
    timeoutMs?: number;
  }): Promise<{ exitCode: number | null; timedOut: boolean; stdout: string; stderr: string }>;
  syncIn?(operations: Operation[]): Promise<SyncResult>;
  syncOut?(operations: Operation[]): Promise<SyncResult>;
}

export interface CommandManagedRuntimeSpec {
  providerKey?: string | null;
  shellCommand?: "bash" | "sh" | null;
  leaseId?: string | null;
  remoteCwd: string;
  timeoutMs?: number | null;
}

export interface CommandManagedRuntimeAsset {
  key: string;
  localDir: string;
  followSymlinks?: boolean;
  /** tar's patterns. */
  exclude?: string[];
  provision?: {
    stageFiles?: { name: string; contents: Buffer | string }[];
    postUploadCommand?: (paths: {
      assetTarPath: string;
      assetDir: string;
      runtimeRootDir: string;
    }) => string;
  };
  restore?: (asset: {
    assetDir: string;
    readFile: (remotePath: string) => Promise<Buffer>;
    tempDir?: string;
  }) => Promise<void>;
}

export interface AdditionalSource {
  localPath: string;
  projectId: string;
  ignoreResolution:
    | { kind: "git"; ignoredPaths: string[] }
    | { kind: "other" }
    | { kind: "failed"; reason: string };
}

export interface DirectorySnapshot {
  exclude: string[];
  entries: Map<
    string,
    | { kind: "dir" }
    | { kind: "file"; mode: number; hash: string }
    | { kind: "symlink"; target: string }
  >;
}

export interface GitWorkspaceSnapshot {
  headCommit: string;
  branchName: string | null;
  overlayPaths: string[];
  deletedPaths: string[];
  ignoredPaths: string[];
  repositories?: { path: string; snapshot: GitWorkspaceSnapshot }[];
}

export interface DurableSeedPaths {
  workspaceArchivePath: string;
  workspaceArchiveSha256?: string;
  gitArchivePath?: string | null;
  gitArchiveSha256?: string | null;
}

export interface CommandManagedRuntimeInput {
  runner: CommandManagedRuntimeRunner;
  spec: CommandManagedRuntimeSpec;
  adapterKey: string;
  workspaceLocalDir: string;
  workspaceRemoteDir?: string;
  syncWorkspace?: boolean;
  workspaceInboundMode?: "host_current" | "durable_seed" | "adopt_remote";
  workspaceDurableSeed?: DurableSeedPaths;
  workspaceBaseline?: DirectorySnapshot;
  workspaceGitSnapshot?: GitWorkspaceSnapshot | null;
  /** tar's patterns. */
  workspaceExclude?: string[];
  preserveAbsentOnRestore?: string[];
  assets?: CommandManagedRuntimeAsset[];
  additionalSources?: AdditionalSource[];
  installCommand?: string | null;
  detectCommand?: string | null;
  onProgress?: RuntimeProgressSink;
  onRuntimeProgress?: RuntimeStatusSink;
  runtimeSpan?: <T>(name: string, work: () => Promise<T>) => Promise<T>;
  /** sandsync's own: where baselines and revisions are kept. It must outlive a restart. */
  stateDir?: string;
  /** sandsync's own: told of each path that both sides changed. Both versions are kept. */
  onConflict?: (conflict: Conflict) => unknown;
}

export interface PreparedRuntime {
  spec: {
    transport: "sandbox";
    provider: string;
    sandboxId: string;
    remoteCwd: string;
    timeoutMs: number;
    apiKey: string | null;
  };
  workspaceLocalDir: string;
  workspaceRemoteDir: string;
  runtimeRootDir: string;
  assetDirs: Record<string, string>;
  additionalSourceDirs: Record<string, string>;
  additionalSourceFailures: { projectId: string; error: string }[];
  workspaceSyncSnapshot: {
    baseline: DirectorySnapshot;
    gitSnapshot: GitWorkspaceSnapshot | null;
  } | null;
  restoreWorkspace(onProgress?: RuntimeProgressSink): Promise<void>;
}
