// Compiled and never run: each SDK's own types must fit its adapter, and ours must fit Paperclip's.
import type { Sandbox as Daytona } from "@daytona/sdk";
import type { SandboxSession } from "@openai/agents-core/sandbox";
import type { UnixLocalSandboxSession } from "@openai/agents-core/sandbox/local";
import type * as paperclip from "@paperclipai/adapter-utils/command-managed-runtime";
import type { Sandbox as Vercel } from "@vercel/sandbox";
import type { Sandbox as E2b } from "e2b";
import type { Sandbox as Modal } from "modal";

import { daytona, e2b, modal, openAi, vercel } from "../../bindings/node/src/adapters.js";
import type { Adapter } from "../../bindings/node/src/index.js";
import { prepareCommandManagedRuntime } from "../../bindings/node/src/paperclip/index.js";

export const adapters = [
  (sandbox: E2b): Adapter => e2b(sandbox),
  (sandbox: Daytona): Adapter => daytona(sandbox),
  (sandbox: Modal): Adapter => modal(sandbox),
  (sandbox: Vercel): Adapter => vercel(sandbox),
  (session: SandboxSession): Adapter => openAi(session),
  (session: UnixLocalSandboxSession): Adapter => openAi(session),
];

export const dropIn: typeof paperclip.prepareCommandManagedRuntime = prepareCommandManagedRuntime;
