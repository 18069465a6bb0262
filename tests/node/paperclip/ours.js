// Our drop-in, under the two names by which Paperclip's tests call theirs.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect } from "vitest";

import * as dropIn from "../../../bindings/node/lib/paperclip/index.js";
import { paperclipRunner } from "../world.js";

let stateDir;
let calls;

beforeEach(() => {
  stateDir = mkdtempSync(join(tmpdir(), "sandsync-state-"));
  calls = 0;
});

afterEach(() => {
  rmSync(stateDir, { recursive: true, force: true });
  expect(calls, "the test must reach the drop-in").toBeGreaterThan(0);
});

export function prepareCommandManagedRuntime(input) {
  calls++;
  return dropIn.prepareCommandManagedRuntime({ ...input, stateDir });
}

/** Most tests use the layer below, with a client whose sandbox is this machine. So is this runner's. */
export function prepareSandboxManagedRuntime({ spec, ...input }) {
  const { provider: providerKey, sandboxId: leaseId, remoteCwd, timeoutMs } = spec;
  const ours = { client: undefined, runner: paperclipRunner };
  return prepareCommandManagedRuntime({
    ...input,
    ...ours,
    spec: { providerKey, leaseId, remoteCwd, timeoutMs },
  });
}
