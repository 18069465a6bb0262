// The ways to reach a sandbox: an adapter of yours, or one that the engine has.
import { readFile, writeFile } from "node:fs/promises";

import type { Handler } from "./calls.js";
import type { Operation, SyncResult } from "./operations.js";
import type { Awaitable } from "./options.js";
import { absolute } from "./wire.js";

export interface ExecRequest {
  /** A script for a POSIX `sh -c`. The directory and the environment are folded into it. */
  command: string;
  /** An adapter that cannot pass it on may ignore it. */
  input: string;
  timeoutMs?: number;
  /** Aborts once the result is no longer wanted. */
  signal: AbortSignal;
}

export interface ExecResult {
  /** Without one, the outcome is unknown. */
  status: number | null | undefined;
  out?: string | Uint8Array | null;
  err?: string | Uint8Array | null;
}

/** What is known of a provider. Whatever is left out is found out by trying. */
export interface RunnerLimits {
  hasStdin?: boolean;
  maxCommandBytes?: number;
  maxInputBytes?: number;
  maxOutputBytes?: number;
  /** A larger file is split. For `writeFile` and `readFile` it is 16 MiB unless given. */
  maxFileBytes?: number;
  maxCallTimeMs?: number;
  maxConcurrentCalls?: number;
  tools?: readonly string[];
}

/** Each member fails by throwing. Files that have no call of their own travel through `exec`. */
export interface Adapter {
  exec(request: ExecRequest): Awaitable<ExecResult>;
  limits?: RunnerLimits;
  upload?(hostPath: string, sandboxPath: string, signal: AbortSignal): unknown;
  download?(sandboxPath: string, hostPath: string, signal: AbortSignal): unknown;
  writeFile?(sandboxPath: string, bytes: Uint8Array, signal: AbortSignal): unknown;
  readFile?(sandboxPath: string, signal: AbortSignal): Awaitable<Uint8Array | null>;
  /** Whole operations, which need `syncOut` too. */
  syncIn?(operations: Operation[]): Awaitable<SyncResult>;
  syncOut?(operations: Operation[]): Awaitable<SyncResult>;
  /** For a provider whose paths are not those that a shell there sees. */
  realPath?(sandboxPath: string): Awaitable<string>;
}

export class BuiltInTarget {
  constructor(readonly params: object) {}
}

export type Target = Adapter | BuiltInTarget;

/** A directory on this machine. Commands run with no isolation. */
export function local(): BuiltInTarget {
  return new BuiltInTarget({ kind: "local" });
}

export interface PrefixOptions {
  /** It carries raw bytes, so they stream without base64. */
  binary?: boolean;
  cwd?: string;
  limits?: RunnerLimits;
}

/** Whatever `WORDS sh -c SCRIPT` reaches, such as `["docker", "exec", "-i", "box"]`. */
export function prefix(words: readonly string[], options: PrefixOptions = {}): BuiltInTarget {
  return new BuiltInTarget({
    ...options,
    kind: "prefix",
    words,
    cwd: absolute(options.cwd ?? "."),
  });
}

export interface SshOptions {
  configFile?: string;
  keys?: readonly { file?: string; text?: string; passphrase?: string }[];
  password?: string;
  knownHostsFiles?: readonly string[];
  hostKeyFingerprint?: string;
  acceptNewHost?: boolean;
  connectTimeoutMs?: number;
  client?: "auto" | "builtin" | "openssh";
}

/** `[user@]host[:port]`, as the user's OpenSSH configuration has it. */
export function ssh(destination: string, options: SshOptions = {}): BuiltInTarget {
  return new BuiltInTarget({ ...options, kind: "ssh", destination });
}

interface Copy {
  source: string;
  target: string;
}

function copied(result: unknown, { source }: Copy): object {
  if (result === false || result === null) {
    throw new Error(`the copy of '${source}' returned ${String(result)}`);
  }
  return {};
}

function answersOf(box: Adapter): Record<string, Handler["answer"]> {
  return {
    async exec(request: Omit<ExecRequest, "signal">, signal) {
      const { command, input, timeoutMs } = request;
      const { status, out, err } = await box.exec({ command, input, timeoutMs, signal });
      return { status, out, err };
    },
    async upload(copy: Copy, signal) {
      if (box.upload) return copied(await box.upload(copy.source, copy.target, signal), copy);
      return copied(await box.writeFile?.(copy.target, await readFile(copy.source), signal), copy);
    },
    async download(copy: Copy, signal) {
      if (box.download) return copied(await box.download(copy.source, copy.target, signal), copy);
      const bytes = (await box.readFile?.(copy.source, signal)) ?? null;
      if (bytes) await writeFile(copy.target, bytes, { mode: 0o600 });
      return copied(bytes, copy);
    },
    sync_in: async ({ operations }: { operations: Operation[] }) => ({
      operations: (await box.syncIn?.(operations))?.operations,
    }),
    sync_out: async ({ operations }: { operations: Operation[] }) => ({
      operations: (await box.syncOut?.(operations))?.operations,
    }),
  };
}

/** The params of `transport.open`, and what answers that transport's questions. */
export function describe(target: Target): [object, Record<string, Handler["answer"]>] {
  if (target instanceof BuiltInTarget) return [target.params, {}];
  const has = (member: keyof Adapter): boolean => typeof target[member] === "function";
  if (!has("exec")) throw new TypeError("an adapter needs exec(request)");
  if (has("syncIn") !== has("syncOut")) {
    throw new TypeError("an adapter needs both syncIn and syncOut, or neither");
  }
  const largestInMemory = has("writeFile") || has("readFile") ? 16 << 20 : undefined;
  const params = {
    kind: "client",
    upload: has("upload") || has("writeFile"),
    download: has("download") || has("readFile"),
    operations: has("syncIn"),
    limits: { ...target.limits, maxFileBytes: target.limits?.maxFileBytes ?? largestInMemory },
  };
  return [params, answersOf(target)];
}
