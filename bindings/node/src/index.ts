export { SandsyncError, type ErrorCode } from "./errors.js";
export type * from "./operations.js";
export type * from "./options.js";
export type * from "./reports.js";
export { listSavedState, removeSavedState, type SavedState } from "./saved.js";
export {
  local,
  prefix,
  ssh,
  type Adapter,
  type BuiltInTarget,
  type ExecRequest,
  type ExecResult,
  type PrefixOptions,
  type RunnerLimits,
  type SshOptions,
  type Target,
} from "./targets.js";
export { Transport } from "./transport.js";
export {
  stageAll,
  Workspace,
  type FleetResult,
  type WatchOptions,
  type WatchRound,
} from "./workspace.js";
