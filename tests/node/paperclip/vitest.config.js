// Runs the tests that Paperclip's package ships, where they lie, with our drop-in in place of theirs.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const here = dirname(fileURLToPath(import.meta.url));
const theirs = join(here, "../node_modules/@paperclipai/adapter-utils/dist");
const replaced = {
  "./command-managed-runtime.js": "prepareCommandManagedRuntime",
  "./sandbox-managed-runtime.js": "prepareSandboxManagedRuntime",
};

// With those that do not apply, these are all that reach the function which we replace.
const { apply } = JSON.parse(readFileSync(join(here, "cases.json"), "utf8"));
const escape = (title) => title.replace(/[^\w ]/g, "\\$&");

function requireEveryCase(files) {
  const passed = files.flatMap((file) =>
    [...file.children.allTests("passed")].map(({ name }) => name),
  );
  for (const title of apply.filter((one) => !passed.includes(one))) {
    console.error(`This did not pass: ${title}`);
    process.exitCode = 1;
  }
}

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
    include: [
      "{command,sandbox}-managed-runtime.test.js",
      "sandbox-{file-sync,callback-bridge}.test.js",
    ],
    exclude: [],
    server: { deps: { inline: [/adapter-utils.*\.test\.js$/] } },
    testNamePattern: new RegExp(`(${apply.map(escape).join("|")})$`),
    testTimeout: 120_000,
    maxWorkers: 1,
    reporters: ["default", { onTestRunEnd: requireEveryCase }],
  },
};
