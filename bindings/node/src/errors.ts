import type { Report } from "./reports.js";

export type ErrorCode =
  | "invalid_argument"
  | "not_confined"
  | "not_found"
  | "not_staged"
  | "not_empty"
  | "sandbox_lost"
  | "missing_tool"
  | "not_started"
  | "outcome_unknown"
  | "timed_out"
  | "cancelled"
  | "command_failed"
  | "sandbox_failed"
  | "corrupt_data"
  | "limit_exceeded"
  | "io_error"
  | "state_error"
  | "busy"
  | "conflict"
  | "git_failed"
  | "auth_failed"
  | "host_key_rejected"
  | "remote_error";

/**
 * Why something failed. An adapter may throw one too: `not_started` says that its command
 * certainly did not run, and a code such as `sandbox_lost` or `auth_failed` ends the retries.
 */
export class SandsyncError extends Error {
  override name = "SandsyncError";
  path = "";
  /** The end of what the sandbox printed: raw and untrusted. */
  output = "";
  status: number | null = null;
  problems: { path: string; message: string }[] = [];
  /** What was done before the failure. */
  report: Report = {
    added: [],
    modified: [],
    deleted: [],
    conflicts: [],
    skipped: [],
    leftBehind: [],
    warnings: [],
    bytesSent: 0,
    bytesReceived: 0,
    calls: 0,
    git: null,
    assets: {},
    projects: {},
    failedProjects: [],
    revision: null,
    displaced: null,
    revisions: [],
  };

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

export interface Failure extends Report {
  error: Pick<SandsyncError, "code" | "message" | "path" | "output" | "status" | "problems">;
}

export function readError({ error, ...report }: Failure): SandsyncError {
  return Object.assign(new SandsyncError(error.code, error.message), error, { report });
}

export function hasCode(thrown: unknown, ...codes: ErrorCode[]): boolean {
  return thrown instanceof SandsyncError && codes.includes(thrown.code);
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}
