// What Paperclip stores between restarts. Here each only names what the state directory holds.
import { createHash, randomUUID } from "node:crypto";
import { lstat, mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname } from "node:path";

import { SandsyncError } from "../errors.js";
import type { Revision } from "../reports.js";
import { quote } from "../shell.js";
import { execute, type Context } from "./context.js";
import type { DirectorySnapshot, DurableSeedPaths } from "./types.js";

// Paperclip keeps `exclude` as it is when it stores a snapshot, and drops fields of our own.
const token = /^\.paperclip-runtime\/sandsync-v1-([0-9a-f]{32})$/;

export function baselineFor(sandboxId: string): DirectorySnapshot {
  return { exclude: [`.paperclip-runtime/sandsync-v1-${sandboxId}`], entries: new Map() };
}

export function idInBaseline({ exclude = [] }: Partial<DirectorySnapshot>): string {
  const id = exclude.map((entry) => token.exec(entry)?.[1]).find(Boolean);
  if (id) return id;
  throw new SandsyncError(
    "invalid_argument",
    "workspaceBaseline is not from sandsync's workspaceSyncSnapshot; finish that run with the " +
      "implementation that began it",
  );
}

export interface Sandbox {
  id: string;
  /** No earlier preparation has given it an id. */
  isNew: boolean;
}

/**
 * A lease id may be missing or change, so the sandbox itself keeps the name of its state. One that
 * is to be adopted gets it only once that state exists, so that a failed attempt can be repeated.
 */
export async function identify(context: Context, known: string | undefined): Promise<Sandbox> {
  const offered = known ?? randomUUID().replaceAll("-", "");
  const file = quote(`${context.runtimeRoot}/.sandsync-id`);
  const keep = known ? "false" : `grep -Ex '[0-9a-f]{32}' ${file} 2>/dev/null`;
  const waits = !known && context.input.workspaceInboundMode === "adopt_remote";
  const write = waits ? ":" : `mkdir -p ${quote(context.runtimeRoot)} && echo ${offered} >${file}`;
  const make = `${write} && echo ${offered}`;
  const { exitCode, stdout, stderr } = await execute(
    context.input,
    `echo; ${keep} || { ${make}; }`,
  );
  const id = known ?? /^[0-9a-f]{32}$/m.exec(stdout)?.[0];
  if (exitCode === 0 && id) return { id, isNew: !known && id === offered };
  const printed = JSON.stringify((stderr || stdout).slice(-480));
  throw new SandsyncError("sandbox_failed", `cannot prepare '${context.runtimeRoot}': ${printed}`);
}

/** The revision of each repository of the workspace, by its path. */
export type Seed = Record<string, Pick<Revision, "number" | "time"> | undefined>;

export async function writeSeed(paths: DurableSeedPaths, revisions: Seed): Promise<void> {
  const text = `${JSON.stringify({ format: "sandsync-seed", version: 1, revisions })}\n`;
  for (const path of [paths.workspaceArchivePath, paths.gitArchivePath]) {
    if (!path) continue;
    const unfinished = `${path}.${randomUUID()}.tmp`;
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(unfinished, text, { mode: 0o600, flush: true });
    await rename(unfinished, path);
  }
}

function parseSeed(text: string): Seed | undefined {
  try {
    const { format, version, revisions } = JSON.parse(text) as {
      format?: string;
      version?: number;
      revisions?: Seed;
    };
    return format === "sandsync-seed" && version === 1 && revisions?.[""] ? revisions : undefined;
  } catch {
    return undefined;
  }
}

/** Paperclip's callers compare the messages of its own errors, so those are kept. */
export async function readSeed(paths: DurableSeedPaths | undefined): Promise<Seed> {
  if (!paths) throw new SandsyncError("invalid_argument", "workspace_durable_seed_missing");
  const { workspaceArchivePath: path, workspaceArchiveSha256: digest } = paths;
  const status = await lstat(path);
  if (!status.isFile())
    throw new SandsyncError("invalid_argument", "workspace_durable_seed_invalid");
  const bytes = status.size < 1 << 20 ? await readFile(path) : undefined;
  if (bytes && digest && createHash("sha256").update(bytes).digest("hex") !== digest) {
    throw new SandsyncError("corrupt_data", "workspace_durable_seed_digest_mismatch");
  }
  const seed = bytes && parseSeed(bytes.toString());
  if (seed) return seed;
  throw new SandsyncError(
    "invalid_argument",
    `workspaceDurableSeed '${path}' is not a seed of this sandsync; finish that run with the ` +
      "implementation that began it",
  );
}
