// The workspace itself: its top, and each repository that Paperclip has put inside it.
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, posix } from "node:path";

import { hasCode, SandsyncError } from "../errors.js";
import type { Report } from "../reports.js";
import type { Workspace } from "../workspace.js";
import type { Context } from "./context.js";
import { listsFor, type DryRun } from "./lists.js";
import { identify, writeSeed, type Sandbox, type Seed } from "./resume.js";
import type { GitWorkspaceSnapshot } from "./types.js";

const repositoriesDir = ".paperclip-repositories";
const inNoRevision = ["git_directory", "special_file", "unreadable", "path_too_long", "too_large"];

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

/** A number alone could be another revision's, after the state was removed. */
async function revisionToReplay(workspace: Workspace, kept: Seed[string]): Promise<number> {
  const { revisions } = await workspace.log().catch((error: unknown) => {
    if (hasCode(error, "not_staged")) return { revisions: [] };
    throw error;
  });
  const found = revisions.find(({ number, time }) => number === kept?.number && time === kept.time);
  if (found) return found.number;
  throw new SandsyncError(
    "not_found",
    `workspaceDurableSeed names a revision of '${workspace.hostDir}' that stateDir does not hold`,
  );
}

/** Without it, each edit that the host has made since would pass for the sandbox's work. */
async function requireState(context: Context, sandboxId: string): Promise<void> {
  const names = {
    hostDir: context.input.workspaceLocalDir,
    sandboxDir: context.remoteDir,
    sandboxId,
  };
  try {
    await context.withWorkspace({ ...names, onProgress: undefined }, (quiet) => quiet.status());
  } catch (error) {
    if (hasCode(error, "sandbox_lost")) return; // Only its marker, or the restore will say so.
    if (!hasCode(error, "not_staged")) throw error;
    throw new SandsyncError(
      "not_staged",
      "cannot adopt_remote: the sandbox or workspaceBaseline is from an earlier preparation, of which " +
        "stateDir holds nothing with these directories and this adapterKey",
    );
  }
}

async function seedOf(workspace: Workspace, staged: Report): Promise<Seed[string]> {
  // A stage that changed nothing records no revision.
  const number = staged.revision ?? (await workspace.save()).revision;
  const found = (await workspace.log()).revisions.find((one) => one.number === number);
  if (found) return { number: found.number, time: found.time };
  const why = staged.warnings.join("; ");
  throw new SandsyncError("state_error", `there is no revision for workspaceDurableSeed: ${why}`);
}

function gitSnapshotOf({ git }: Report): GitWorkspaceSnapshot | null {
  if (!git?.head) return null;
  const paths = { overlayPaths: [], deletedPaths: [], ignoredPaths: [] };
  return { headCommit: git.head, branchName: git.branch || null, ...paths };
}

/** With a seed, it stages that in place of the host's files. */
export async function stageTrees(
  context: Context,
  sandbox: Sandbox,
  trees: string[],
  seed: Seed | undefined,
): Promise<GitWorkspaceSnapshot | null> {
  const { input } = context;
  const adopt = input.workspaceInboundMode === "adopt_remote";
  if (adopt && !sandbox.isNew) await requireState(context, sandbox.id);
  const newSeed: Seed = {};
  const snapshots = new Map<string, GitWorkspaceSnapshot | null>();
  for (const tree of trees) {
    await inTree(context, sandbox.id, tree, async (workspace) => {
      const mode = seed
        ? { fromRevision: await revisionToReplay(workspace, seed[tree]) }
        : { adopt, replace: !adopt };
      // Under a name that nothing is staged under, it lists all that a first stage would send.
      const dryRun: DryRun = (options) =>
        inTree(context, "dry-run", tree, (unstaged) =>
          unstaged.stage({ ...options, dryRun: true }),
        );
      const lists = await listsFor(input, tree, trees, dryRun);
      const report = await workspace.stage({ ...lists, ...mode });
      if (adopt && sandbox.isNew && !tree) await identify(context, sandbox.id);
      await context.tellOf(report, tree);
      snapshots.set(tree, gitSnapshotOf(report));
      if (!seed && input.workspaceDurableSeed) newSeed[tree] = await seedOf(workspace, report);
    });
  }
  if (!seed && input.workspaceDurableSeed) await writeSeed(input.workspaceDurableSeed, newSeed);
  const top = snapshots.get("");
  const repositories = [...snapshots].flatMap(([path, snapshot]) =>
    path && snapshot ? [{ path, snapshot }] : [],
  );
  return top ? { ...top, ...(repositories.length > 0 && { repositories }) } : null;
}

async function restoreEvenUnmarked(
  context: Context,
  sandboxId: string,
  workspace: Workspace,
): Promise<Report> {
  try {
    return await workspace.restore();
  } catch (error) {
    if (!hasCode(error, "sandbox_lost", "not_staged")) throw error;
  }
  // An agent's `git clean -x` takes the runtime directory, with the marker and the id.
  const report = await workspace.restore({ adopt: true });
  await identify(context, sandboxId);
  return report;
}

export function restoreTree(context: Context, sandboxId: string, tree: string): Promise<void> {
  return inTree(context, sandboxId, tree, async (workspace) => {
    const report = await restoreEvenUnmarked(context, sandboxId, workspace);
    // Paperclip releases the sandbox next, whatever is still in it.
    const saved = report.leftBehind.length > 0 ? await workspace.save() : undefined;
    await context.tellOf(report, tree);
    if (!saved) return;
    await context.warn(`The sandbox's files are kept in revision ${String(saved.revision)}`);
    const lost = report.leftBehind.filter(({ code }) => inNoRevision.includes(code));
    if (lost.length === 0) return;
    const paths = lost.slice(0, 10).map(({ path }) => JSON.stringify(posix.join(tree, path)));
    await context.warn(`No revision holds these, so they go with the sandbox: ${paths.join(", ")}`);
  });
}
