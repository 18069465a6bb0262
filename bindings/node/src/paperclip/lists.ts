// What Paperclip's options say should travel, as the lists of a stage.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

import { hasCode, messageOf, SandsyncError } from "../errors.js";
import type { StageOptions } from "../options.js";
import type { Report } from "../reports.js";
import { fromPath, fromTarPattern, heavyDirectories } from "./patterns.js";
import type { CommandManagedRuntimeInput } from "./types.js";

export type DryRun = (options: StageOptions) => Promise<Report>;

/** Those that `.sandsyncignore` keeps home are left out, since an exception would release them. */
async function trackedFiles(top: string, words: string[], dryRun: DryRun): Promise<string[]> {
  const git = ["-C", top, "--literal-pathspecs", "-c", "core.fsmonitor=false", "ls-files", "-cz"];
  const { stdout } = await promisify(execFile)("git", [...git, ...words], {
    maxBuffer: 1 << 28,
  }).catch((error: unknown) => {
    throw new SandsyncError("git_failed", `cannot list the files of '${top}': ${messageOf(error)}`);
  });
  const files = stdout.split("\0").filter(Boolean);
  if (files.length === 0 || !existsSync(join(top, ".sandsyncignore"))) return files;
  const { skipped } = await dryRun({});
  const home = new Set(skipped.filter(({ code }) => code === "excluded").map(({ path }) => path));
  // Of a deleted file the dry run says nothing, so it may be one of them.
  return files.filter(
    (file) => !withParents(file).some((path) => home.has(path)) && existsSync(join(top, file)),
  );
}

/** The files at a path that an ordinary stage would send. */
async function filesAt(path: string, dryRun: DryRun): Promise<string[]> {
  try {
    const { added } = await dryRun({ paths: [path] });
    return added.filter(({ kind }) => kind !== "directory").map((change) => change.path);
  } catch (error) {
    if (hasCode(error, "not_found")) return [];
    throw error;
  }
}

function withParents(file: string): string[] {
  return file.split("/").map((_, at, names) => names.slice(0, at + 1).join("/"));
}

/** Excludes all that the patterns match, except these files and the directories above them. */
function excludeAllBut(patterns: string[], files: string[]): string[] {
  if (files.length === 0) return patterns;
  const spared = files.flatMap(withParents);
  return [
    ...patterns.flatMap((pattern) => [pattern, `${pattern}/**`]),
    ...[...new Set(spared)].map((path) => `!${fromPath(path)}`),
  ];
}

/**
 * In Paperclip, nothing that is excluded or preserved comes back. But the host's preserved files
 * go there, and so do excluded ones that git tracks, without which there could be no history.
 */
export async function listsFor(
  input: CommandManagedRuntimeInput,
  tree: string,
  trees: string[],
  dryRun: DryRun,
): Promise<StageOptions> {
  const top = join(input.workspaceLocalDir, tree);
  const isRepository = existsSync(join(top, ".git"));
  const excluded = (input.workspaceExclude ?? []).map((pattern) =>
    fromTarPattern(
      tree && pattern.startsWith(`${tree}/`) ? `.${pattern.slice(tree.length)}` : pattern,
    ),
  );
  const preserved = tree ? [] : (input.preserveAbsentOnRestore ?? []);

  const kept = (await Promise.all(preserved.map((path) => filesAt(path, dryRun)))).flat();
  // One that the host has deleted is not sent, but is still in the history.
  if (isRepository && preserved.length > 0)
    kept.push(...(await trackedFiles(top, ["--", ...preserved], dryRun)));
  const matching = ["--ignored", ...excluded.map((pattern) => `--exclude=${pattern}`)];
  const tracked =
    isRepository && excluded.length > 0 ? await trackedFiles(top, matching, dryRun) : [];
  return {
    forgetLists: true,
    exclude: [
      ...excludeAllBut(preserved.map(fromPath), kept),
      ...(isRepository ? [] : heavyDirectories),
      ...excludeAllBut(excluded, tracked),
      ...(tree ? [] : trees.filter(Boolean).map(fromPath)),
      "/.paperclip-upload-*", // Where a provider's own transfers are under way.
    ],
    sendOnly: [...new Set([...kept, ...tracked])].map(fromPath),
  };
}
