// What calls return. Beside a path that is not UTF-8, `pathBase64` holds its exact bytes.

export type EntryKind = "file" | "directory" | "symlink" | "special";

export interface AtPath {
  path: string;
  pathBase64?: string;
}

export interface Change extends AtPath {
  kind: EntryKind;
  size: number;
}

export interface Skipped extends AtPath {
  code: string;
  reason: string;
}

export interface Conflict extends AtPath {
  code: string;
  reason: string;
  /** A policy chose the winner, so nothing is left to do. */
  settled: boolean;
  /** Where the losing version is, if there is one. */
  keptAt?: string;
}

export interface Changes {
  added: Change[];
  modified: Change[];
  deleted: Change[];
}

export interface Revision {
  number: number;
  time: string;
  kind: string;
  sandbox: string;
  added: number;
  modified: number;
  deleted: number;
  commit: string;
  branch: string;
  fromSandbox: boolean;
}

/** What a call did, or would do. */
export interface Report extends Changes {
  conflicts: Conflict[];
  skipped: Skipped[];
  /** Work that is still only in the sandbox. When there is none, the sandbox may be destroyed. */
  leftBehind: Skipped[];
  warnings: string[];
  bytesSent: number;
  bytesReceived: number;
  calls: number;
  git: { base: string; head: string; branch: string; refsKept: string[] } | null;
  assets: Record<string, string>;
  projects: Record<string, string>;
  failedProjects: { id: string; cause: string }[];
  revision: number | null;
  /** The revision that holds what the call overwrote or deleted. */
  displaced: number | null;
  revisions: Revision[];
  hostChanges?: Changes;
  patch?: string;
  patchBase64?: string;
}

export interface RunResult {
  /** 128 + N after signal N; 124 after a timeout. */
  status: number;
  out: string;
  err: string;
  /** The exact bytes, when they are not UTF-8. */
  outBase64?: string;
  errBase64?: string;
  timedOut: boolean;
  droppedBytes: number;
  warnings: string[];
}

export interface Progress {
  sequence: number;
  phase: "git_sync" | "config_sync" | "export" | "restore" | "finalize";
  label: string;
  /** One line for a person. */
  text: string;
  done?: number;
  total?: number;
}

export interface FileInfo extends Change {
  mode: number;
}

export interface Diagnosis {
  tools: string[];
  facts: Record<string, string>;
  advice: string[];
}

export interface Finding {
  requirement: string;
  verdict: "passed" | "failed" | "skipped";
  detail: string;
}

export interface ConformanceReport {
  checks: Finding[];
  failures: Finding[];
  passed: boolean;
}
