// A user's command, on a transport or in a workspace.
import { telling, type Handle } from "./calls.js";
import type { RunOptions } from "./options.js";
import type { RunResult } from "./reports.js";

/** None is empty, which would end the input, or too long for a message. */
async function* piecesOf(
  input: NonNullable<RunOptions["input"]>,
): AsyncGenerator<Uint8Array, void> {
  const size = 1 << 20;
  const isWhole = typeof input === "string" || input instanceof Uint8Array;
  for await (const chunk of isWhole ? [input] : input) {
    const bytes = typeof chunk === "string" ? Buffer.from(chunk) : chunk;
    for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
  }
}

export function runCommand(
  handle: Handle,
  command: string,
  options: RunOptions,
): Promise<RunResult> {
  const pieces = piecesOf(options.input ?? "");
  const env = Object.entries(options.env ?? {}).flatMap(([name, value]) =>
    value === undefined ? [] : [{ name, value }],
  );
  const running = handle.call<RunResult>(
    "run",
    { ...options, command, env, input: options.input !== undefined },
    {
      input: { answer: async () => ({ data: (await pieces.next()).value }) },
      output: telling(({ stream, dataBase64 }: { stream: string; dataBase64: string }) =>
        (stream === "out" ? options.onOut : options.onErr)?.(Buffer.from(dataBase64, "base64")),
      ),
    },
  );
  // A read that is still waiting must not hold the result up.
  return running.finally(() => void pieces.return().catch(() => undefined));
}
