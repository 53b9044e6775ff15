import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../kernel/support/paths.ts";

// The folders of kernel/ that each one may import. What those may import, it may too; all may use support.
// `import type` loads nothing and is free: the processes share the shapes of what crosses their pipes.
const BELOW = {
  cli: ["supervisor", "teaching", "client", "toolchain"],
  teaching: ["client", "language"],
  supervisor: ["protocol", "language"],
  client: ["protocol"],
  runner: ["cuda"],
  cuda: ["ledger", "compiler", "pictures"],
  ledger: ["driver"],
  compiler: ["ptx", "toolchain"],
  simulator: ["driver", "ptx"],
};

const reachable = (folder) => [folder, ...(BELOW[folder] ?? []).flatMap(reachable)];
const folderOf = (file) => file.split("/")[1];

function importsUnder(folder) {
  return readdirSync(join(packageRoot, folder), { recursive: true })
    .filter((name) => name.endsWith(".ts"))
    .flatMap((name) => {
      const from = join(folder, name);
      const source = readFileSync(join(packageRoot, from), "utf8").replace(/^(im|ex)port type [^;]+;/gm, "");
      const found = source.matchAll(/(?:from |import\(?\s*)"(\.[^"]+\.ts)"/g);
      return [...found].map(([, path]) => ({ from, to: join(dirname(from), path) }));
    });
}

test("imports run one way", () => {
  const imports = importsUnder("kernel");
  const isAllowed = ({ from, to }) =>
    [...reachable(folderOf(from)), "support"].includes(folderOf(to)) ||
    (from === "kernel/cuda/backend.ts" && folderOf(to) === "simulator");
  expect(imports.length).toBeGreaterThan(100);
  expect(imports.filter((edge) => !isAllowed(edge))).toEqual([]);
});

test("cuBLAS and cuFFT use the public API alone", () => {
  const imports = ["shared", "cublas", "cufft"].flatMap((name) => importsUnder(`extensions/${name}`));
  const intoKernel = imports.map(({ to }) => to).filter((to) => to.startsWith("kernel/"));
  expect([...new Set(intoKernel)]).toEqual(["kernel/index.ts"]);
});
