// Making a call, and answering its questions in the caller's asynchronous context.
import { AsyncResource } from "node:async_hooks";

import { Engine, type Question } from "./engine.js";
import { messageOf, SandsyncError } from "./errors.js";
import type { Awaitable, CallOptions } from "./options.js";
import { encode } from "./wire.js";

/** Answers one kind of question. `never` lets each name the params that it gets. */
export interface Handler {
  answer(params: never, signal: AbortSignal): Awaitable<object>;
  /** Its failures are the engine's to retry. Any other ends the call, which rejects with it. */
  isAdapter?: boolean;
}

/** By method, and after a colon the subject, if the question has one. */
export type Handlers = Record<string, Handler>;

/** For a callback whose result means nothing to the engine. */
export function telling(callback: (params: never) => unknown): Handler {
  return {
    async answer(params) {
      await callback(params);
      return {};
    },
  };
}

export interface Params extends CallOptions {
  giveUp?: AbortSignal;
}

export async function perform<Result>(
  engine: Engine,
  method: string,
  { signal, giveUp, ...params }: Params & Record<string, unknown>,
  handlers: Handlers = {},
): Promise<Result> {
  const signals = [signal, giveUp].flatMap((one) => one ?? []);
  if (!signals.every((one) => "aborted" in one))
    throw new TypeError("a signal must be an AbortSignal");
  // A watch still has its last round to make.
  if ((method === "workspace.watch" ? giveUp : signal)?.aborted) {
    throw new SandsyncError("cancelled", "cancelled");
  }
  const thrown: unknown[] = [];
  const notices: Promise<void>[] = [];
  let adapterFailure: unknown;
  let isCancelled = false;
  let id = 0;

  const cancel = (): void => {
    if (!isCancelled) engine.cancel(id);
    if (giveUp?.aborted) engine.cancel(id);
    isCancelled = true;
  };
  const serve = async (question: Question): Promise<void> => {
    const { subject, ...asked } = question.params as { subject?: number };
    const handler = handlers[question.method + (subject ? `:${String(subject)}` : "")];
    try {
      engine.answer(question, (await handler?.answer(asked as never, question.signal)) ?? {});
    } catch (error) {
      if (handler?.isAdapter) {
        adapterFailure = error;
      } else {
        thrown.push(error);
        cancel();
      }
      const unknown = new SandsyncError("outcome_unknown", messageOf(error).slice(0, 10_000));
      engine.answer(question, error instanceof SandsyncError ? error : unknown);
    }
  };
  const onQuestion = AsyncResource.bind((question: Question) => {
    const served = serve(question);
    if (question.id === undefined) notices.push(served);
  });

  const response = await new Promise((onResponse) => {
    id = engine.call(method, encode(params), { onQuestion, onResponse });
    for (const one of signals) one.addEventListener("abort", cancel);
    if (signal?.aborted) cancel();
  });
  for (const one of signals) one.removeEventListener("abort", cancel);
  await Promise.all(notices);
  // Such as that of a watch's last round.
  const isFailure = response instanceof SandsyncError && response.code !== "cancelled";
  if (isFailure && thrown[0] instanceof Error && thrown[0].cause === undefined)
    Reflect.set(thrown[0], "cause", response);
  if (thrown.length !== 0) throw thrown[0];
  if (!(response instanceof SandsyncError)) return response as Result;
  if (adapterFailure !== undefined) response.cause = adapterFailure;
  Error.captureStackTrace(response);
  throw response;
}

/** A transport or a workspace that is open in the engine. */
export class Handle<Opened extends { handle: number } = { handle: number }> {
  readonly handlers: Handlers = {};
  #isOpen = true;

  private constructor(
    readonly engine: Engine,
    readonly kind: string,
    readonly opened: Opened,
  ) {}

  static async open<Opened extends { handle: number }>(
    kind: string,
    params: object,
    inside?: Handle,
  ): Promise<Handle<Opened>> {
    const around = inside && { [inside.kind]: inside.number };
    const engine = Engine.acquire();
    try {
      const opened = await perform<Opened>(engine, `${kind}.open`, { ...params, ...around });
      const handle = new Handle(engine, kind, opened);
      Object.assign(handle.handlers, inside?.handlers);
      return handle;
    } catch (error) {
      await engine.release();
      throw error;
    }
  }

  /** Throws unless it can be used. */
  get number(): number {
    if (!this.#isOpen) throw new SandsyncError("invalid_argument", `the ${this.kind} is closed`);
    this.engine.requireRunning();
    return this.opened.handle;
  }

  /** The key in `Handlers` of a question about this. */
  about(method: string): string {
    return `${method}:${String(this.opened.handle)}`;
  }

  async call<Result>(verb: string, options: object, handlers?: Handlers): Promise<Result> {
    const params = { ...options, [this.kind]: this.number };
    return perform(this.engine, `${this.kind}.${verb}`, params, { ...this.handlers, ...handlers });
  }

  /** Calls that still use it are cancelled. */
  async close(): Promise<void> {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    // It can only fail because the engine has ended, and then all is closed.
    await perform(this.engine, "close", { handle: this.opened.handle }).catch(() => undefined);
    await this.engine.release();
  }
}
