// What Paperclip's options say should travel, as the lists of a stage.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";

import type { StageOptions } from "../options.js";
import { fromPath, fromTarPattern, heavyDirectories } from "./patterns.js";
import type { CommandManagedRuntimeInput } from "./types.js";

async function listFiles(repository: string, words: string[]): Promise<string[]> {
  const git = ["-C", repository, "--literal-pathspecs", "-c", "core.fsmonitor=false"];
  const { stdout } = await promisify(execFile)("git", [...git, "ls-files", "-z", ...words], {
    maxBuffer: 1 << 28,
  });
  return stdout.split("\0").filter(Boolean);
}

async function filesAt(top: string, path: string): Promise<string[]> {
  if (!existsSync(join(top, path))) return [];
  if (!(await lstat(join(top, path))).isDirectory()) return [path];
  const names = await readdir(join(top, path));
  return (await Promise.all(names.map((name) => filesAt(top, join(path, name))))).flat();
}

/** Excludes all that the patterns match, except these files and the directories above them. */
function excludeAllBut(patterns: string[], files: string[]): string[] {
  if (files.length === 0) return patterns;
  const spared = files.flatMap((file) =>
    file.split("/").map((_, at, names) => names.slice(0, at + 1).join("/")),
  );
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
): Promise<StageOptions> {
  const top = join(input.workspaceLocalDir, tree);
  const isRepository = existsSync(join(top, ".git"));
  const excluded = (input.workspaceExclude ?? []).map((pattern) =>
    fromTarPattern(
      tree && pattern.startsWith(`${tree}/`) ? `.${pattern.slice(tree.length)}` : pattern,
    ),
  );
  const preserved = tree ? [] : (input.preserveAbsentOnRestore ?? []);

  let tracked: string[] = [];
  let kept: string[] = [];
  if (!isRepository) {
    kept = (await Promise.all(preserved.map((path) => filesAt(top, join(path))))).flat();
  } else {
    const patterns = excluded.map((pattern) => `--exclude=${pattern}`);
    if (excluded.length > 0) tracked = await listFiles(top, ["--cached", "--ignored", ...patterns]);
    if (preserved.length > 0)
      kept = await listFiles(top, ["-co", "--exclude-standard", "--", ...preserved]);
  }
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
