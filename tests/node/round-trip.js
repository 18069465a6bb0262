import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";

import { paths } from "./world.js";

/** What every ready adapter must carry. */
export async function checkRoundTrip(w, adapter, options) {
  w.write("host/large", randomBytes(2_000_000));
  const workspace = await w.open(adapter, options);
  await workspace.stage();
  const result = await workspace.run("cat large - > back; printf '\\377' >&2; exit 2", {
    input: "x",
  });
  assert.deepEqual([result.status, result.errBase64], [2, "/w=="]);
  assert.deepEqual(paths((await workspace.restore()).added), ["back"]);
  assert.deepEqual(w.read("host/back", null).subarray(0, -1), w.read("host/large", null));
  assert.equal(
    (await adapter.exec({ command: "exit 7", input: "", signal: AbortSignal.timeout(60_000) }))
      .status,
    7,
  );
  return workspace;
}
