// Assets and referenced projects.
import { mkdir, readFile } from "node:fs/promises";
import { isAbsolute, join, posix } from "node:path";

import { hasCode, messageOf, SandsyncError } from "../errors.js";
import type { Asset, Project } from "../options.js";
import type { Workspace } from "../workspace.js";
import { withTempDir, type Context } from "./context.js";
import { fromPath, fromTarPattern, heavyDirectories } from "./patterns.js";
import type { AdditionalSource, CommandManagedRuntimeAsset, PreparedRuntime } from "./types.js";

type Extras = Pick<
  PreparedRuntime,
  "assetDirs" | "additionalSourceDirs" | "additionalSourceFailures"
>;

function requireName(name: string, fault: string): void {
  if (name === "" || name === "." || /[\\/]|\.\./.test(name)) {
    throw new SandsyncError("invalid_argument", `${fault}: ${name}`);
  }
}

export function checkAsset({ key, provision }: CommandManagedRuntimeAsset): void {
  requireName(key, "sandbox runtime asset key is not a simple path segment");
  if (key === "workspace" || key === "git-workspace") {
    const message = `sandbox runtime asset key collides with a reserved runtime archive name: ${key}`;
    throw new SandsyncError("invalid_argument", message);
  }
  for (const { name } of provision?.stageFiles ?? []) {
    requireName(name, "provision stageFile.name must be a simple basename, got");
  }
}

function toAsset({
  key,
  localDir,
  followSymlinks,
  exclude,
  provision,
}: CommandManagedRuntimeAsset): Asset {
  const build = provision?.postUploadCommand?.bind(provision);
  return {
    key,
    dir: localDir,
    followSymlinks,
    exclude: exclude?.map(fromTarPattern),
    helpers: provision?.stageFiles?.map(({ name, contents }) => ({ name, content: contents })),
    provision:
      build &&
      (({ archive, dir, runtimeRoot }) =>
        build({ assetTarPath: archive, assetDir: dir, runtimeRootDir: runtimeRoot })),
  };
}

function toProject({ projectId, localPath, ignoreResolution: ignored }: AdditionalSource): Project {
  if (!isAbsolute(localPath)) {
    throw new Error(`additional source localPath is not an absolute path: ${localPath}`);
  }
  requireName(projectId, "additional source projectId is not a simple path segment");
  if (ignored.kind === "failed") {
    throw new Error(`referenced project ignore resolution failed: ${ignored.reason}`);
  }
  const paths = ignored.kind === "git" ? ignored.ignoredPaths.map(fromPath) : [];
  return { id: projectId, dir: localPath, exclude: [...heavyDirectories, ...paths] };
}

async function stageEach(context: Context, workspace: Workspace, extras: Extras): Promise<void> {
  for (const asset of context.input.assets ?? []) {
    await context.span(`stage.asset.${asset.key}`, async () => {
      const report = await workspace.stage({ assetsOnly: true, assets: [toAsset(asset)] });
      await context.tellOf(report);
      extras.assetDirs[asset.key] = posix.join(context.runtimeRoot, asset.key);
    });
  }
  for (const source of context.input.additionalSources ?? []) {
    const { projectId } = source;
    await context.span(`stage.project.${projectId}`, async () => {
      try {
        const report = await workspace.stage({ assetsOnly: true, projects: [toProject(source)] });
        if (report.failedProjects[0]) throw new Error(report.failedProjects[0].cause);
        await context.tellOf(report);
        extras.additionalSourceDirs[projectId] = posix.join(
          context.runtimeRoot,
          `project-${projectId}`,
        );
      } catch (error) {
        extras.additionalSourceFailures.push({ projectId, error: messageOf(error) });
      }
    });
  }
}

/** Paperclip puts them back as the host has them each time, so no state is kept of them. */
export async function stageExtras(context: Context): Promise<Extras> {
  const extras: Extras = { assetDirs: {}, additionalSourceDirs: {}, additionalSourceFailures: [] };
  await withTempDir(async (dir) => {
    const [hostDir, stateDir] = [join(dir, "empty"), join(dir, "state")];
    await mkdir(hostDir);
    const options = { hostDir, stateDir, sandboxDir: context.remoteDir, sandboxId: "assets" };
    await context.withWorkspace(options, (workspace) => stageEach(context, workspace, extras));
  });
  return extras;
}

function readRemoteFile(context: Context, path: string): Promise<Buffer> {
  return withTempDir(async (dir) => {
    const options = { followSymlinks: true, sandboxRoot: "/", limits: { maxBytes: 64 << 20 } };
    try {
      await context.transport.pull(path, join(dir, "file"), options);
    } catch (cause) {
      if (!hasCode(cause, "not_found")) throw cause;
      const error = new Error(`ENOENT: no such file or directory, open '${path}'`, { cause });
      throw Object.assign(error, { code: "ENOENT" });
    }
    return readFile(join(dir, "file"));
  });
}

export async function restoreAsset(
  context: Context,
  asset: CommandManagedRuntimeAsset,
): Promise<void> {
  const assetDir = posix.join(context.runtimeRoot, asset.key);
  await withTempDir(async (tempDir) =>
    asset.restore?.({ assetDir, tempDir, readFile: (path) => readRemoteFile(context, path) }),
  );
}
