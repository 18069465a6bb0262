// Operations, in the JSON form that `sandsync apply` and providers use.
import type { Skipped } from "./reports.js";

export interface FileMapping {
  sourcePath: string;
  targetPath: string;
  kind: "file" | "directory";
  mode?: number;
  exclude?: string[];
  followSymlinks?: boolean;
  access?: "ro" | "rw";
  writablePath?: string;
  merge?: boolean;
}

export interface Operation {
  operationId: string;
  files: FileMapping[];
  postUploadCommands?: { command: string; cwd?: string; timeoutMs?: number }[];
}

export interface SyncResult {
  operations: {
    operationId: string;
    filesTransferred: number;
    bytesTransferred: number;
    skipped?: Skipped[];
  }[];
}
