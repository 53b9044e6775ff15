import { readFileSync } from "node:fs";

/** A fixture in which a comment such as `// scale shift` marks the line that those kernels are to be blamed for. */
export function markedSource(file) {
  const source = readFileSync(new URL(`../fixtures/${file}`, import.meta.url), "utf8");
  const lineOf = (kernel) =>
    source.split("\n").findIndex((line) => line.split("  // ")[1]?.split(" ").includes(kernel)) + 1;
  return { source, lineOf };
}
