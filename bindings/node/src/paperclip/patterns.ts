// Paperclip's excludes, as gitignore patterns.

/** What Paperclip leaves out of a tree that has no ignore rules of its own. */
export const heavyDirectories = [
  "node_modules",
  "vendor",
  "dist",
  "build",
  "out",
  "coverage",
  ".next",
  ".turbo",
  ".cache",
];

/** In tar, a pattern may start at any depth, and `*` also matches a slash. */
export function fromTarPattern(pattern: string): string {
  const names = pattern.replace(/^(\.\/)+|\/+$/g, "").split("/");
  const widened = names.map((name, at) => {
    const before = at > 0 && name.startsWith("*") ? "**/" : "";
    const after = at < names.length - 1 && name.endsWith("*") ? "/**" : "";
    return before + name.replace(/\*+/g, "*") + after;
  });
  return (pattern.startsWith("./") ? "/" : "**/") + widened.join("/").replace(/ $/, "\\ ");
}

/** Matches this one path, from the top. */
export function fromPath(path: string): string {
  return `/${path.replace(/^(\.\/)+|\/+$/g, "").replace(/[\\*?[ ]/g, "\\$&")}`;
}
