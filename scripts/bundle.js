// Node takes longer to load hundreds of small modules than the driver takes to start, so dist/ is bundled.
// The entries of a group share chunks, and with them state such as the ledger.
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { build } from "esbuild";

/**
 * What is loaded by path, through package.json or `built()`. Each keeps its place under dist/. The first group can meet in
 * one thread. The others have a thread or a process each, and would only cut the library into more chunks.
 */
const ENTRIES = [
  [
    "extensions/cublas/index",
    "extensions/cufft/index",
    "kernel/index",
    "kernel/runner/comms/targets",
    "kernel/runner/device/library",
    "kernel/runner/main",
    "kernel/runner/marking/marking",
  ],
  [
    "kernel/cli/main",
    "kernel/compiler/process/main",
    "kernel/cudart/program/main",
    "kernel/runtime/exit/watcher",
    "kernel/runtime/checks/time-limit/worker",
    "kernel/runtime/copies/staging/worker",
    "kernel/cli/probe",
    "kernel/runner/interrupts/watchdog",
    "kernel/simulator/worker",
    "kernel/supervisor/main",
    "kernel/toolchain/installer",
  ],
];

/** esbuild renames classes, and users see their names. Its own `keepNames` slows every closure down. */
function keepClassNames(source) {
  const names = [...source.matchAll(/^(?:export )?(?:abstract )?class (\w+)/gm)].map(([, name]) => name);
  const naming = names.map((name) => `Object.defineProperty(${name}, "name", { value: "${name}" });`);
  return [source, ...naming].join("\n");
}

/** esbuild would load a whole folder for one name of its index, so each name is imported from its own file. */
function skipIndexes(source, folder) {
  const throughIndex = /^(import|export) \{([^}]+)\} from "(\.[./]*\w+\/)index\.ts";/gm;
  return source.replace(throughIndex, (whole, keyword, names, prefix) => {
    if (prefix.endsWith("kernel/")) return whole;
    const index = readFileSync(join(folder, prefix, "index.ts"), "utf8").split(";");
    const values = names.split(",").map((name) => name.trim());
    const direct = values
      .filter((name) => name && !name.startsWith("type "))
      .map((name) => {
        const exported = new RegExp(`[{,]\\s*${name.split(" ")[0]}\\s*[,}]`);
        const file = index.find((line) => exported.test(line))?.match(/from "\.\/(.+)"/)[1];
        return `${keyword} { ${name} } from "${prefix}${file ?? "index.ts"}";`;
      });
    return direct.join(" ");
  });
}

const adjustSources = {
  name: "adjust-sources",
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: keepClassNames(skipIndexes(readFileSync(path, "utf8"), dirname(path))),
      loader: "ts",
    }));
  },
};

/**
 * V8 keeps a module's text, and one character past Latin-1 makes it take two bytes for each. esbuild escapes those in
 * strings, but not in comments and regular expressions. A raw string would change, so its line stays.
 */
function inAscii(text) {
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/^(?!.*String\.raw).*[\u0080-\uffff].*$/gm, (line) =>
    line.replace(/[\u0080-\uffff]/g, escaped),
  );
}

async function bundleGroup(root, fingerprint, entries) {
  const { outputFiles } = await build({
    write: false,
    absWorkingDir: root,
    entryPoints: entries.map((entry) => `${entry}.ts`),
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
    plugins: [adjustSources],
  });
  for (const { path, text } of outputFiles) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, inAscii(text));
  }
}

/** As CommonJS, which every supported Node can load in the middle of a call. The packages' licences follow their code. */
async function bundleD3(root) {
  const outfile = "dist/kernel/pictures/d3-parts.cjs";
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: ["kernel/pictures/d3-parts.ts"],
    outfile,
    bundle: true,
    metafile: true,
    platform: "node",
    format: "cjs",
    target: "node20.12",
  });
  const inputs = Object.keys(metafile.outputs[outfile].inputs);
  for (const folder of new Set(inputs.flatMap((path) => path.match(/.*node_modules\/[^/]+/) ?? []))) {
    const licence = readFileSync(join(root, folder, "LICENSE"), "utf8");
    appendFileSync(join(root, outfile), `\n/*! ${basename(folder)}\n\n${licence}*/\n`);
  }
}

export async function bundle(root, fingerprint) {
  for (const entries of ENTRIES) await bundleGroup(root, fingerprint, entries);
  await bundleD3(root);
}
