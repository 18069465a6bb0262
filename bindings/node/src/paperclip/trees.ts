// The workspace itself: its top, and each repository that Paperclip has put inside it.
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, posix } from "node:path";

import { SandsyncError } from "../errors.js";
import type { StageOptions } from "../options.js";
import type { Report } from "../reports.js";
import { listSavedState } from "../saved.js";
import type { Workspace } from "../workspace.js";
import type { Context } from "./context.js";
import { fromPath, fromTarPattern, heavyDirectories } from "./patterns.js";
import { writeSeed, type Seed } from "./resume.js";
import type { CommandManagedRuntimeInput, GitWorkspaceSnapshot } from "./types.js";

const repositoriesDir = ".paperclip-repositories";

/** Relative paths, with "" for the top. */
export async function findTrees(hostDir: string): Promise<string[]> {
  const folder = join(hostDir, repositoriesDir);
  const entries = existsSync(folder) ? await readdir(folder, { withFileTypes: true }) : [];
  const paths = entries
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => `${repositoriesDir}/${name}`);
  return ["", ...paths.filter((path) => existsSync(join(hostDir, path, ".git"))).sort()];
}

function inTree<T>(
  context: Context,
  sandboxId: string,
  tree: string,
  work: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  const hostDir = join(context.input.workspaceLocalDir, tree);
  const sandboxDir = posix.join(context.remoteDir, tree);
  return context.withWorkspace({ hostDir, sandboxDir, sandboxId }, work);
}

function listsFor(input: CommandManagedRuntimeInput, tree: string, trees: string[]): StageOptions {
  const has = (path: string): boolean => existsSync(join(input.workspaceLocalDir, tree, path));
  const exclude = (input.workspaceExclude ?? []).map((pattern) =>
    fromTarPattern(
      tree && pattern.startsWith(`${tree}/`) ? `.${pattern.slice(tree.length)}` : pattern,
    ),
  );
  if (tree) return { forgetLists: true, exclude };
  const preserved = input.preserveAbsentOnRestore ?? [];
  const sandboxOnly = preserved.filter((path) => !has(path));
  return {
    forgetLists: true,
    exclude: [
      ...(has(".git") ? [] : heavyDirectories),
      "/.paperclip-upload-*", // Where a provider's own transfers are under way.
      ...exclude,
      ...[...sandboxOnly, ...trees.filter(Boolean)].map(fromPath),
    ],
    preserve: preserved.map(fromPath),
  };
}

/** A number alone could be another revision's, after the state was removed. */
async function revisionToReplay(workspace: Workspace, kept: Seed[string]): Promise<number> {
  const { revisions } = await workspace.log().catch((error: unknown) => {
    if (error instanceof SandsyncError && error.code === "not_staged") return { revisions: [] };
    throw error;
  });
  const found = revisions.find(({ number, time }) => number === kept?.number && time === kept.time);
  if (found) return found.number;
  throw new SandsyncError(
    "not_found",
    `workspaceDurableSeed names a revision of '${workspace.hostDir}' that stateDir does not hold`,
  );
}

/** Without it, each edit of the host's since that baseline would pass for the sandbox's work. */
async function requireState(context: Context, sandboxId: string): Promise<void> {
  if ((await listSavedState(context.input.stateDir)).some(({ id }) => id === sandboxId)) return;
  throw new SandsyncError(
    "not_staged",
    "workspaceBaseline names saved state that stateDir does not hold",
  );
}

function gitSnapshotOf({ git }: Report): GitWorkspaceSnapshot | null {
  if (!git?.head) return null;
  const paths = { overlayPaths: [], deletedPaths: [], ignoredPaths: [] };
  return { headCommit: git.head, branchName: git.branch || null, ...paths };
}

/** With a seed, it stages that in place of the host's files. */
export async function stageTrees(
  context: Context,
  sandboxId: string,
  trees: string[],
  seed: Seed | undefined,
): Promise<GitWorkspaceSnapshot | null> {
  const { input } = context;
  const adopt = input.workspaceInboundMode === "adopt_remote";
  if (adopt && input.workspaceBaseline) await requireState(context, sandboxId);
  const newSeed: Seed = {};
  const snapshots = new Map<string, GitWorkspaceSnapshot | null>();
  for (const tree of trees) {
    await inTree(context, sandboxId, tree, async (workspace) => {
      const mode = seed
        ? { fromRevision: await revisionToReplay(workspace, seed[tree]) }
        : { adopt, replace: !adopt };
      const report = await workspace.stage({ ...listsFor(input, tree, trees), ...mode });
      await context.tellOf(report, tree);
      snapshots.set(tree, gitSnapshotOf(report));
      if (seed || !input.workspaceDurableSeed) return;
      const staged = (await workspace.log()).revisions.find(
        ({ number }) => number === report.revision,
      );
      newSeed[tree] = staged && { number: staged.number, time: staged.time };
    });
  }
  if (!seed && input.workspaceDurableSeed) await writeSeed(input.workspaceDurableSeed, newSeed);
  const top = snapshots.get("");
  const repositories = [...snapshots].flatMap(([path, snapshot]) =>
    path && snapshot ? [{ path, snapshot }] : [],
  );
  return top ? { ...top, ...(repositories.length > 0 && { repositories }) } : null;
}

export function restoreTree(context: Context, sandboxId: string, tree: string): Promise<void> {
  return inTree(context, sandboxId, tree, async (workspace) => {
    // An agent's `git clean -x` takes the runtime directory, and the marker with it.
    const report = await workspace.restore({ adopt: true });
    // Paperclip releases the sandbox next, whatever is still in it.
    const saved = report.leftBehind.length > 0 ? await workspace.save() : undefined;
    await context.tellOf(report, tree);
    if (saved)
      await context.warn(`What was not restored is kept in revision ${String(saved.revision)}`);
  });
}
