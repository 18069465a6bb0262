// What the state directory holds.
import { perform } from "./calls.js";
import { Engine } from "./engine.js";
import type { Json } from "./wire.js";

export interface SavedState {
  name: string;
  path: string;
  hostDir: string;
  sandboxDir: string;
  id: string;
  bytes: number;
  lastUsed: string;
  revisions: { count: number; bytes: number; keepDays: number; keepBytes: number };
  unfinishedRestore: boolean;
}

async function call<Result>(method: string, params: Json): Promise<Result> {
  const engine = Engine.acquire();
  try {
    return await perform(engine, method, params);
  } finally {
    await engine.release();
  }
}

export async function listSavedState(stateDir?: string): Promise<SavedState[]> {
  return (await call<{ states: SavedState[] }>("state.list", { stateDir })).states;
}

/** Forgets a sandbox, by its `name`. A directory's revisions go with its last one. */
export async function removeSavedState(name: string, stateDir?: string): Promise<void> {
  await call("state.remove", { name, stateDir });
}
