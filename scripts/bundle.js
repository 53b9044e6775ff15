// Node takes longer to load hundreds of small modules than the driver takes to start, so dist/ is bundled.
// Entries share chunks, and with them state such as the ledger.
import { readFile } from "node:fs/promises";
import { build } from "esbuild";

/** What is loaded by path, through package.json or `built()`. Each keeps its place under dist/. */
const ENTRIES = [
  "extensions/cublas/index",
  "extensions/cufft/index",
  "kernel/cli/main",
  "kernel/runtime/exit/watcher",
  "kernel/index",
  "kernel/runtime/copies/staging/worker",
  "kernel/cli/probe",
  "kernel/runner/comms/targets",
  "kernel/runner/device/library",
  "kernel/runner/main",
  "kernel/runner/marking/marking",
  "kernel/runner/interrupts/watchdog",
  "kernel/supervisor/main",
  "kernel/toolchain/installer",
];

/** esbuild renames classes, and users see their names. Its own `keepNames` slows every closure down. */
const keepClassNames = {
  name: "keep-class-names",
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const source = await readFile(path, "utf8");
      const names = [...source.matchAll(/^(?:export )?(?:abstract )?class (\w+)/gm)].map(([, name]) => name);
      const naming = names.map((name) => `Object.defineProperty(${name}, "name", { value: "${name}" });`);
      return { contents: [source, ...naming].join("\n"), loader: "ts" };
    });
  },
};

export async function bundle(root, fingerprint) {
  await build({
    absWorkingDir: root,
    entryPoints: ENTRIES.map((entry) => `${entry}.ts`),
    outbase: ".",
    outdir: "dist",
    chunkNames: "chunks/[name]-[hash]",
    bundle: true,
    splitting: true,
    packages: "external",
    platform: "node",
    format: "esm",
    target: "node20.12",
    define: { BUILD_FINGERPRINT: JSON.stringify(fingerprint) },
    plugins: [keepClassNames],
  });
}
