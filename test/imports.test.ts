import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../kernel/support/paths.ts";

// What each folder of kernel/ may import directly, besides support. "index.ts" is the public API.
const BELOW = {
  "index.ts": ["notebook", "cuda", "cudart", "runtime", "ledger", "driver", "compiler", "pictures"],
  cli: [
    "supervisor",
    "teaching",
    "client",
    "protocol",
    "toolchain",
    "runner",
    "cudart",
    "runtime",
    "ledger",
    "compiler",
    "pictures",
  ],
  teaching: ["client", "protocol", "language", "compiler"],
  supervisor: ["protocol", "language"],
  client: ["protocol"],
  language: ["compiler", "toolchain"],
  runner: [
    "index.ts",
    "notebook",
    "cuda",
    "debugger",
    "cudart",
    "runtime",
    "ledger",
    "compiler",
    "ptx",
    "toolchain",
  ],
  notebook: ["cuda", "runtime", "ledger", "driver", "simulator", "pictures", "toolchain"],
  cuda: ["raw", "debugger", "cudart", "runtime", "ledger", "driver", "compiler", "pictures", "toolchain"],
  cudart: ["debugger", "runtime", "ledger", "driver", "simulator", "compiler", "ptx", "toolchain"],
  debugger: ["runtime", "ledger", "driver", "simulator", "compiler", "ptx", "pictures"],
  raw: ["runtime", "ledger", "driver"],
  runtime: ["ledger", "driver", "simulator", "compiler", "ptx", "pictures"],
  ledger: ["driver"],
  compiler: ["ptx", "toolchain"],
  simulator: ["driver", "ptx"],
};

/** `doctor` runs these files in a process of their own, so that a broken driver cannot take the command down. */
const PROBE = ["kernel/cli/probe.ts", "kernel/cli/doctor/trial.ts"];

const folderOf = (file) => file.split("/")[1];
const crosses = ({ from, to }) => folderOf(from) !== folderOf(to) && folderOf(to) !== "support";
const shown = (edges) => edges.map(({ from, to }) => `${from} → ${to}`);

/** A "type" import loads nothing, and a "lazy" one loads when it is first needed. */
function importsUnder(folder) {
  const pattern = /^(?:im|ex)port (type )?(?:[^;"]*from )?"(\.[^"]+\.ts)"|import\(\s*"(\.[^"]+\.ts)"/gm;
  return readdirSync(join(packageRoot, folder), { recursive: true })
    .filter((name) => name.endsWith(".ts"))
    .flatMap((name) => {
      const from = join(folder, name);
      const found = readFileSync(join(packageRoot, from), "utf8").matchAll(pattern);
      return [...found].map(([, type, path, lazy]) => ({
        from,
        to: join(dirname(from), path ?? lazy),
        kind: type ? "type" : lazy ? "lazy" : "eager",
      }));
    });
}

const imports = importsUnder("kernel");

// Types are free: the processes share the shapes of what crosses their pipes.
test("a folder imports only the folders listed for it", () => {
  const loaded = imports.filter(
    (edge) => edge.kind !== "type" && crosses(edge) && !PROBE.includes(edge.from),
  );
  expect(loaded.length).toBeGreaterThan(100);
  expect(shown(loaded.filter(({ from, to }) => !BELOW[folderOf(from)]?.includes(folderOf(to))))).toEqual([]);
});

test("support imports nothing above it, not even types", () => {
  expect(shown(imports.filter((edge) => folderOf(edge.from) === "support" && crosses(edge)))).toEqual([]);
});

// A lazy import names its file, since the index would load the whole folder. The public API is an index itself.
test("a folder is entered through its index", () => {
  const entering = imports.filter((edge) => edge.kind !== "lazy" && crosses(edge));
  const sideDoors = entering.filter(
    ({ from, to }) => from !== "kernel/index.ts" && !/^kernel\/(\w+\/)?index\.ts$/.test(to),
  );
  expect(shown(sideDoors)).toEqual([]);
});

// scripts/bundle.js relies on this.
test("an index only re-exports", () => {
  const indexes = new Set(imports.map(({ to }) => to).filter((to) => /^kernel\/\w+\/index\.ts$/.test(to)));
  const hasCode = (file) =>
    readFileSync(join(packageRoot, file), "utf8")
      .replace(/^\/\/.*|^export [^;]*from "[^"]+";/gm, "")
      .trim();
  expect([...indexes].filter(hasCode)).toEqual([]);
});

test("no files import each other in a cycle at run time", () => {
  const targets = new Map();
  for (const { from, to, kind } of imports) {
    if (kind === "eager") targets.set(from, [...(targets.get(from) ?? []), to]);
  }
  const [cycles, done] = [[], new Set()];
  function visit(file, path) {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file].join(" → "));
    if (path.includes(file) || done.has(file)) return;
    for (const next of targets.get(file) ?? []) visit(next, [...path, file]);
    done.add(file);
  }
  for (const file of targets.keys()) visit(file, []);
  expect(done.size).toBeGreaterThan(100);
  expect(cycles).toEqual([]);
});

test("cuBLAS and cuFFT use the public API alone", () => {
  const theirs = ["shared", "cublas", "cufft"].flatMap((name) => importsUnder(`extensions/${name}`));
  const intoKernel = theirs.filter(({ to, kind }) => kind !== "type" && to.startsWith("kernel/"));
  expect([...new Set(intoKernel.map(({ to }) => to))]).toEqual(["kernel/index.ts"]);
});
