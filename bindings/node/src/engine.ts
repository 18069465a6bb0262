// The engine's process, which all that is open in this one shares.
import { ChildProcess, spawn } from "node:child_process";
import { Socket } from "node:net";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { messageOf, readError, SandsyncError, type Failure } from "./errors.js";
import { decode, encode, type Json } from "./wire.js";

const protocol = 1;
const longestMessage = 64 << 20;

/** A request or a notification of the engine's. A notification has no id. */
export interface Question {
  id?: number;
  method: string;
  params: Json;
  signal: AbortSignal;
}

export interface Listener {
  onQuestion(question: Question): void;
  onResponse(response: unknown): void;
}

type Message =
  | { id?: number; method: string; params: { call: number; id?: number } }
  | { id: number | null; result?: unknown; error?: { data: Failure } };

export class Engine {
  static #shared: Engine | undefined;

  readonly #program = resolve(
    process.env.SANDSYNC_ENGINE ?? fileURLToPath(new URL("sandsync-engine", import.meta.url)),
  );
  // In a session of its own, Ctrl-C reaches it only as our cancel, or as our end.
  readonly #child = spawn(this.#program, ["serve", "--stdio"], {
    cwd: "/",
    detached: true,
    stdio: ["pipe", "pipe", "inherit"],
  });
  readonly #calls = new Map<number, Listener>();
  readonly #questions = new Map<number, AbortController>();
  readonly #ended: Promise<void>;
  #end: SandsyncError | undefined;
  #users = 0;
  #lastId = 0;
  #partial = "";

  static acquire(): Engine {
    Engine.#shared ??= new Engine();
    Engine.#shared.#users++;
    return Engine.#shared;
  }

  private constructor() {
    const child = this.#child;
    child.on("error", (cause) => {
      const message = `cannot start '${this.#program}': ${cause.message}`;
      this.#fail(new SandsyncError("missing_tool", message));
    });
    this.#ended = new Promise((done) => {
      child.on("close", (status, signal) => {
        const how = signal ?? `status ${String(status)}`;
        this.#fail(new SandsyncError("outcome_unknown", `sandsync's engine has ended with ${how}`));
        done();
      });
    });
    child.stdin.on("error", () => undefined); // "close" follows, and says why.
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      this.#read(text);
    });
    this.#send({ id: 0, method: "initialize", params: { protocol } });
  }

  /** The last user ends the engine, once the calls that are winding up have done so. */
  async release(): Promise<void> {
    if (--this.#users !== 0) return;
    if (Engine.#shared === this) Engine.#shared = undefined;
    this.#holdProcess();
    if (this.#calls.size === 0) await this.#ended;
  }

  requireRunning(): void {
    if (this.#end) throw new SandsyncError("not_started", this.#end.message);
  }

  call(method: string, params: Json, listener: Listener): number {
    this.requireRunning();
    const id = ++this.#lastId;
    this.#send({ id, method, params });
    this.#calls.set(id, listener);
    this.#holdProcess();
    return id;
  }

  cancel(id: number): void {
    this.#send({ method: "cancel", params: { id } });
  }

  answer({ id }: Question, result: object): void {
    if (id === undefined) return;
    if (result instanceof SandsyncError) {
      const error = { code: -32000, message: result.message, data: { code: result.code } };
      this.#send({ id, error: encode(error) });
    } else {
      this.#send({ id, result: encode(result) });
    }
    this.#questions.delete(id);
  }

  #send(message: Json): void {
    const line = Buffer.from(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    if (line.length > longestMessage) {
      throw new SandsyncError("limit_exceeded", "a message to the engine would pass 64 MiB");
    }
    if (this.#child.stdin.writable) this.#child.stdin.write(line);
  }

  /** A workspace that is merely open does not keep the program from ending. */
  #holdProcess(): void {
    const isEnding = this.#users === 0 && this.#calls.size === 0;
    if (isEnding) this.#child.stdin.end();
    for (const part of [this.#child, this.#child.stdin, this.#child.stdout]) {
      if (!(part instanceof ChildProcess || part instanceof Socket)) continue;
      if (isEnding || this.#calls.size !== 0) part.ref();
      else part.unref();
    }
  }

  #fail(error: SandsyncError): void {
    const { code, message } = (this.#end ??= error);
    if (Engine.#shared === this) Engine.#shared = undefined;
    this.#child.stdin.end();
    for (const question of this.#questions.values()) question.abort();
    for (const listener of this.#calls.values())
      listener.onResponse(new SandsyncError(code, message));
    this.#calls.clear();
  }

  #read(text: string): void {
    const lines = text.split("\n");
    lines[0] = this.#partial + (lines[0] ?? "");
    this.#partial = lines.pop() ?? "";
    try {
      for (const line of lines) this.#take(decode(JSON.parse(line)) as Message);
    } catch (cause) {
      this.#fail(new SandsyncError("outcome_unknown", `sandsync's engine: ${messageOf(cause)}`));
    }
  }

  #take(message: Message): void {
    if (!("method" in message)) {
      const response = message.error ? readError(message.error.data) : message.result;
      // It is for `initialize`, or for we know not which call.
      if (response instanceof SandsyncError && !message.id) throw response;
      this.#calls.get(message.id ?? 0)?.onResponse(response);
      this.#calls.delete(message.id ?? 0);
      this.#holdProcess();
    } else if (message.method === "cancel") {
      this.#questions.get(message.params.id ?? 0)?.abort();
    } else {
      const { call, ...params } = message.params;
      const controller = new AbortController();
      if (message.id !== undefined) this.#questions.set(message.id, controller);
      this.#calls.get(call)?.onQuestion({ ...message, params, signal: controller.signal });
    }
  }
}
