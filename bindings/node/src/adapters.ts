// Adapters for sandbox SDKs. Each takes the SDK's own object; none imports its SDK.
import { SandsyncError } from "./errors.js";
import type { Adapter, ExecRequest, ExecResult } from "./targets.js";

/**
 * For a provider that hands the command to some shell of its own, or edits its text. The script
 * travels as base64, which means the same to all of them.
 */
function disguised(command: string): string {
  const text = Buffer.from(command).toString("base64");
  return `sh -c 'eval "$(echo ${text} | base64 -d)"' </dev/null`;
}

function wholeSeconds(timeoutMs: number | undefined): number | undefined {
  return timeoutMs === undefined ? undefined : Math.max(1, Math.ceil(timeoutMs / 1000));
}

interface E2bResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

interface E2bFileOptions {
  signal: AbortSignal;
  requestTimeoutMs: number;
}

export interface E2bSandbox {
  commands: {
    run(command: string, options: { timeoutMs: number; signal: AbortSignal }): Promise<E2bResult>;
  };
  files: {
    write(path: string, data: ArrayBuffer, options: E2bFileOptions): Promise<unknown>;
    read(path: string, options: E2bFileOptions & { format: "bytes" }): Promise<Uint8Array>;
  };
}

/** For a `Sandbox` of `e2b`. */
export function e2b(sandbox: E2bSandbox): Adapter {
  const requestTimeoutMs = 900_000; // Its own 60 s are too few for a file on a slow link.
  return {
    limits: { hasStdin: false, maxConcurrentCalls: 4 },
    async exec({ command, timeoutMs, signal }) {
      // Without a timeout it would use 60 s, and it throws for a status other than 0.
      const result = await sandbox.commands
        .run(command, { timeoutMs: timeoutMs ?? 0, signal })
        .catch((error: unknown) => {
          if (error instanceof Error && "exitCode" in error) return error as unknown as E2bResult;
          throw error;
        });
      return { status: result.exitCode, out: result.stdout, err: result.stderr };
    },
    writeFile: (path, bytes, signal) =>
      sandbox.files.write(path, new Uint8Array(bytes).buffer, { signal, requestTimeoutMs }),
    readFile: (path, signal) =>
      sandbox.files.read(path, { format: "bytes", signal, requestTimeoutMs }),
  };
}

export interface DaytonaSandbox {
  process: {
    executeCommand(
      command: string,
      cwd: undefined,
      env: undefined,
      seconds: number | undefined,
    ): Promise<{ exitCode: number; result: string }>;
  };
  fs: {
    uploadFile(hostPath: string, sandboxPath: string): Promise<void>;
    downloadFile(sandboxPath: string, hostPath: string): Promise<void>;
  };
}

/** For a `Sandbox` of `@daytona/sdk`, which pipes a command into the user's shell. */
export function daytona(sandbox: DaytonaSandbox): Adapter {
  return {
    limits: { hasStdin: false, maxConcurrentCalls: 4 },
    async exec({ command, timeoutMs }) {
      const [script, seconds] = [disguised(command), wholeSeconds(timeoutMs)];
      const done = await sandbox.process.executeCommand(script, undefined, undefined, seconds);
      return { status: done.exitCode, out: done.result };
    },
    upload: (from, to) => sandbox.fs.uploadFile(from, to),
    download: (from, to) => sandbox.fs.downloadFile(from, to),
  };
}

export interface ModalSandbox {
  exec(
    command: string[],
    options: { mode: "binary"; timeoutMs?: number },
  ): Promise<{
    stdin: { writeBytes(bytes: Uint8Array): Promise<void>; close(): Promise<void> };
    stdout: { readBytes(): Promise<Uint8Array> };
    stderr: { readBytes(): Promise<Uint8Array> };
    wait(): Promise<number>;
  }>;
  filesystem: {
    copyFromLocal(hostPath: string, sandboxPath: string): Promise<void>;
    copyToLocal(sandboxPath: string, hostPath: string): Promise<void>;
  };
}

/** For a `Sandbox` of `modal`. */
export function modal(sandbox: ModalSandbox): Adapter {
  return {
    // It takes 65,536 bytes of arguments in all.
    limits: { maxCommandBytes: 65_000, maxInputBytes: 1 << 20, maxConcurrentCalls: 4 },
    async exec({ command, input, timeoutMs }) {
      // Its text mode throws at bytes that are not UTF-8, and it refuses part of a second.
      const seconds = wholeSeconds(timeoutMs);
      const options = { mode: "binary", timeoutMs: seconds && seconds * 1000 } as const;
      const child = await sandbox.exec(["sh", "-c", command], options);
      const feed = async (): Promise<void> => {
        if (input) await child.stdin.writeBytes(Buffer.from(input));
        await child.stdin.close();
      };
      // A command may end without reading its input. If it needed any, its status says so.
      void feed().catch(() => undefined);
      const [out, err] = await Promise.all([child.stdout.readBytes(), child.stderr.readBytes()]);
      return { status: await child.wait(), out, err };
    },
    upload: (from, to) => sandbox.filesystem.copyFromLocal(from, to),
    download: (from, to) => sandbox.filesystem.copyToLocal(from, to),
  };
}

export interface VercelSandbox {
  runCommand(
    program: string,
    args: string[],
    options: { signal: AbortSignal; timeoutMs?: number },
  ): Promise<{ exitCode: number; stdout(): Promise<string>; stderr(): Promise<string> }>;
  writeFiles(
    files: { path: string; content: Uint8Array }[],
    options: { signal: AbortSignal },
  ): Promise<void>;
  downloadFile(
    from: { path: string },
    to: { path: string },
    options: { signal: AbortSignal },
  ): Promise<string | null>;
}

/** For a `Sandbox` of `@vercel/sandbox`. Its `null` for a missing file counts as a failure. */
export function vercel(sandbox: VercelSandbox): Adapter {
  return {
    limits: { hasStdin: false, maxConcurrentCalls: 4 },
    async exec({ command, timeoutMs, signal }) {
      const done = await sandbox.runCommand("sh", ["-c", command], { signal, timeoutMs });
      return { status: done.exitCode, out: await done.stdout(), err: await done.stderr() };
    },
    writeFile: (path, content, signal) => sandbox.writeFiles([{ path, content }], { signal }),
    download: (from, to, signal) => sandbox.downloadFile({ path: from }, { path: to }, { signal }),
  };
}

export interface OpenAiSession {
  state: { manifest: { root: string } };
  exec?(options: {
    cmd: string;
    login: boolean;
    yieldTimeMs: number;
  }): Promise<{ output: string; exitCode?: number | null; sessionId?: number }>;
  writeStdin?(options: { sessionId: number; chars: string; yieldTimeMs: number }): Promise<string>;
}

/** Its `exec` returns while the command still runs. The rest comes as text, meant for a model. */
async function runToTheEnd(
  session: OpenAiSession,
  request: Omit<ExecRequest, "input">,
): Promise<ExecResult> {
  if (!session.exec || !session.writeStdin) {
    throw new SandsyncError("invalid_argument", "this session lacks exec or writeStdin");
  }
  // Its timer is never cleared, and so holds the program up for this long at its end.
  const yieldTimeMs = 1000;
  const deadline = Date.now() + (request.timeoutMs ?? Infinity);
  const first = await session.exec({
    cmd: `exec ${disguised(request.command)}`,
    login: false,
    yieldTimeMs,
  });
  const { sessionId } = first;
  if (sessionId === undefined) return { status: first.exitCode, out: first.output };
  for (let out = first.output; ;) {
    const mustEnd = request.signal.aborted || Date.now() > deadline;
    // Ctrl-C is all that it offers. It reaches our shell, which has taken the place of its own.
    const text = await session.writeStdin({ sessionId, chars: mustEnd ? "\x03" : "", yieldTimeMs });
    if (mustEnd) {
      throw new SandsyncError(
        request.signal.aborted ? "cancelled" : "timed_out",
        "the command was interrupted",
      );
    }
    const [head = ""] = text.split("\nOutput:\n", 1);
    out += text.slice(head.length + "\nOutput:\n".length);
    if (/^Process running with session ID/m.test(head)) continue;
    const status = /^Process exited with code (-?\d+)$/m.exec(head)?.[1];
    return { status: status === undefined ? null : Number(status), out };
  }
}

/** For a sandbox session of `@openai/agents`, such as that of `UnixLocalSandboxClient`. */
export function openAi(session: OpenAiSession): Adapter {
  let realRoot: string | undefined;
  return {
    // It keeps the last MiB of output.
    limits: {
      hasStdin: false,
      maxCommandBytes: 90_000,
      maxOutputBytes: 900_000,
      maxConcurrentCalls: 4,
    },
    exec: (request) => runToTheEnd(session, request),
    // The local sandbox has no `/workspace`: it rewrites that name in commands and in output.
    async realPath(path) {
      const root = session.state.manifest.root.replace(/\/$/, "");
      if (realRoot === undefined) {
        const signal = AbortSignal.timeout(60_000);
        const { out } = await runToTheEnd(session, {
          command: 'echo "<$(pwd -P | base64)>"',
          signal,
        });
        const found = /<([^>]+)>/.exec(String(out))?.[1];
        if (!found)
          throw new SandsyncError(
            "sandbox_failed",
            `cannot find '${root}': ${JSON.stringify(out)}`,
          );
        realRoot = Buffer.from(found, "base64")
          .toString()
          .replace(/\/?\n$/, "");
      }
      const isUnder = (top: string): boolean => `${path}/`.startsWith(`${top}/`);
      return path && isUnder(root) && !isUnder(realRoot)
        ? realRoot + path.slice(root.length)
        : path;
    },
  };
}
