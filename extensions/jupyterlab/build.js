// Type-checks the extension and builds it into labextension/, without Python. It installs its own
// dependencies, which nothing else in the project needs, and does nothing when the result is current.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const here = fileURLToPath(new URL(".", import.meta.url));
const at = (path) => join(here, path);
const readJson = (path) => JSON.parse(fs.readFileSync(at(path), "utf8"));
const writeJson = (path, value) => fs.writeFileSync(at(path), `${JSON.stringify(value, null, 2)}\n`);

const { version } = readJson("../../package.json");
const LOCK = ["package.json", "package-lock.json"];
/** The extension draws maps with the same code as the runner. */
const SOURCES = [
  "build.js",
  "tsconfig.json",
  "src",
  "style",
  "../../kernel/pictures",
  "../../kernel/support/controls.ts",
  "../../kernel/support/driver-blocks.ts",
  "../../kernel/support/format.ts",
  "../../kernel/support/lists.ts",
];

function filesIn(path) {
  if (!fs.statSync(at(path)).isDirectory()) return [path];
  return fs.readdirSync(at(path)).flatMap((name) => filesIn(join(path, name)));
}

/** Runs `step` unless the stamp, which is written last, says that it has run on these inputs. */
function unlessCurrent(stamp, inputs, step) {
  const hash = createHash("sha256").update(version);
  for (const file of inputs.flatMap(filesIn).sort()) hash.update(file).update(fs.readFileSync(at(file)));
  const fingerprint = hash.digest("hex");
  if (fs.existsSync(at(stamp)) && fs.readFileSync(at(stamp), "utf8") === fingerprint) return;
  fs.rmSync(at(stamp), { force: true });
  step();
  fs.writeFileSync(at(stamp), fingerprint);
}

function run(program, args) {
  // Under `npm install -g` or `npm pack --dry-run`, these settings would reach our own npm too.
  const inherited = /^npm_config_(global|location|prefix|local_prefix|dry_run|omit)$/i;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !inherited.test(name)));
  const { status, stdout, stderr, error } = spawnSync(program, args, { cwd: here, env, encoding: "utf8" });
  if (status === 0) return;
  console.error(error ? error.message : stdout + stderr);
  process.exit(1);
}

function install() {
  console.error("Installing the tools that build the JupyterLab extension…");
  run("npm", ["ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund"]);
}

/** The builder asks for the exact JupyterLab that it knows; the extension uses nothing that new. */
function writeCorePackage(path) {
  const core = readJson("node_modules/@jupyterlab/core-meta/core.package.json");
  for (const ranges of [core.dependencies, core.resolutions]) {
    for (const name in ranges) ranges[name] = ranges[name].replace(/^[~^]?([1-9]\d*)\..*/, "^$1.0.0");
  }
  writeJson(path, core);
}

function build() {
  unlessCurrent("node_modules/.fingerprint", LOCK, install);
  console.error("Building the JupyterLab extension…");
  fs.rmSync(at("lib"), { recursive: true, force: true });
  const typescript = "../../node_modules/typescript";
  run(process.execPath, [join(typescript, readJson(`${typescript}/package.json`).bin.tsc), "-p", "."]);
  writeCorePackage("lib/core.json");
  const builder = "node_modules/@jupyter/builder/lib/build-labextension.js";
  run(process.execPath, [builder, "--core-package-file", "lib/core.json", "."]);
  // `jupyter labextension list` would hold the dependencies against the JupyterLab that it finds.
  const { name, description, jupyterlab } = readJson("labextension/package.json");
  writeJson("labextension/package.json", { name, version, description, jupyterlab });
}

unlessCurrent("labextension/.fingerprint", [...LOCK, ...SOURCES], build);
