// As session.cpp, through the Node package. The arguments are the words before `sh -c`.
import { createInterface } from "node:readline";

import { Workspace } from "../bindings/node/lib/index.js";
import { runProgram } from "../tests/node/world.js";

const box = {
  limits: { maxConcurrentCalls: 16 }, // As the command assumes of a prefix.
  exec: ({ command, input }) =>
    runProgram([...process.argv.slice(2), "sh", "-c", command], { input }),
};

console.log("ready");
for await (const line of createInterface(process.stdin)) {
  const [verb, hostDir, sandboxDir, stateDir] = line.split(" ");
  const workspace = await Workspace.open(box, {
    hostDir,
    sandboxDir,
    sandboxId: sandboxDir,
    stateDir,
  });
  const report = await workspace[verb]();
  await workspace.close();
  console.log(report.calls, report.bytesSent, report.bytesReceived);
}
