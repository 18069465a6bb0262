// JavaScript's values as the protocol's JSON, and back.
import { isAbsolute } from "node:path";

export type Json = Record<string, unknown>;

// The engine serves many workspaces, and so has no current directory of the caller's.
const hostPaths = new Set([
  "configFile",
  "dir",
  "file",
  "hostDir",
  "hostRoots",
  "knownHostsFiles",
  "stateDir",
  "toDir",
]);
// Their keys are the user's own.
const maps = new Set(["assets", "projects", "facts"]);

/** Keeps `..` and a final slash, whose meaning the engine knows. */
export function absolute(path: string): string {
  return path === "" || isAbsolute(path) ? path : `${process.cwd()}/${path}`;
}

function base64(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString("base64");
}

function encodeValue(value: unknown, key: string, keepsNames: boolean): unknown {
  if (typeof value === "function") return true;
  if (typeof value === "number" && key.endsWith("Ms")) return Math.ceil(value);
  if (typeof value === "string") {
    const text = value.replace(/\p{Surrogate}/gu, "\ufffd");
    return hostPaths.has(key) ? absolute(text) : text;
  }
  if (Array.isArray(value)) return value.map((item) => encodeValue(item, key, keepsNames));
  if (typeof value !== "object" || value === null) return value;
  return encode(value, keepsNames || key === "operations");
}

/** A callback travels as `true`, and bytes as base64. */
export function encode(options: object, keepsNames = false): Json {
  const fields: Json = {};
  for (const [key, value] of Object.entries(options) as [string, unknown][]) {
    const name = keepsNames ? key : key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    if (value instanceof Uint8Array) fields[`${name}_base64`] = base64(value);
    else fields[name] = encodeValue(value, key, keepsNames);
  }
  return fields;
}

/** Gives the fields their names in camel case. A report is large, so it is changed in place. */
export function decode(value: unknown): unknown {
  if (Array.isArray(value)) {
    value.forEach(decode);
  } else if (typeof value === "object" && value !== null) {
    const fields = value as Json;
    for (const key of Object.keys(fields)) {
      if (!maps.has(key)) decode(fields[key]);
      if (!key.includes("_")) continue;
      fields[key.replace(/_(.)/g, (_, next: string) => next.toUpperCase())] = fields[key];
      Reflect.deleteProperty(fields, key);
    }
  }
  return value;
}
