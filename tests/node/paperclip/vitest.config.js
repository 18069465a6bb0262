// Runs the tests that Paperclip's package ships, where they lie, with our drop-in in place of theirs.
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const here = dirname(fileURLToPath(import.meta.url));
const theirs = join(here, "../node_modules/@paperclipai/adapter-utils/dist");
const replaced = {
  "./command-managed-runtime.js": "prepareCommandManagedRuntime",
  "./sandbox-managed-runtime.js": "prepareSandboxManagedRuntime",
};

export default {
  root: join(here, ".."),
  plugins: [
    {
      name: "drop-in",
      enforce: "pre",
      resolveId: (source, importer) =>
        source in replaced && importer?.endsWith(".test.js") ? `\0${source}` : undefined,
      load: (id) =>
        id.startsWith("\0./")
          ? `export * from ${JSON.stringify(join(theirs, id.slice(1)))};
             export { ${replaced[id.slice(1)]} } from ${JSON.stringify(join(here, "ours.js"))};`
          : undefined,
    },
  ],
  test: {
    dir: theirs,
    include: ["{command,sandbox}-managed-runtime.test.js", "sandbox-{file-sync,callback-bridge}.test.js"],
    exclude: [],
    server: { deps: { inline: [/adapter-utils.*\.test\.js$/] } },
    testTimeout: Number(process.env.T ?? 120_000),
  },
};
