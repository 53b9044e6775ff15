import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buildGlue } from "../../kernel/compiler/index.ts";
import { run, scratchFolder } from "./processes.ts";

export const SIMULATOR = { capability: 90, simulated: true };

/** A scratch folder with these files in it. */
export function folderWith(files, name = "") {
  const folder = join(scratchFolder(), name);
  mkdirSync(folder, { recursive: true });
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

/** Runs a build's `main` in a Node of its own, on a runtime whose functions do nothing. */
export function runWithoutRuntime(build) {
  const names = build.imports.filter((name) => /^(cuda|__cuda|__asan)/.test(name));
  const runtime = buildGlue(names.map((name) => `long ${name}() { return 0; }`).join("\n"));
  const script = 'process.exit(require("koffi").load(process.argv[1]).func("int main()")())';
  return run(process.execPath, ["-e", script, buildGlue("", [runtime, build.path])]);
}
