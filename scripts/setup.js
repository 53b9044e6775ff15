// Brings a checkout up to date: dependencies, dist/ and the JupyterLab extension. It imports only Node's own
// modules, since it is what installs the others. Each step is skipped when it has nothing to do.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { requireSupportedPlatform } from "../bin/platform.js";

export const root = fileURLToPath(new URL("..", import.meta.url));

const readJson = (...path) => JSON.parse(fs.readFileSync(join(root, ...path), "utf8"));

/** Standard output is left to the command that the user asked for. */
function succeeds(program, args) {
  return spawnSync(program, args, { cwd: root, stdio: ["ignore", 2, 2] }).status === 0;
}

/** One set-up at a time in a checkout. The lock is an abstract socket, so it ends with its process. */
async function lock() {
  const name = `\0warpbook-setup-${createHash("sha256").update(root).digest("hex")}`;
  for (let tries = 0; ; tries++) {
    const server = createServer().listen(name);
    try {
      await once(server, "listening");
      return () => server.close();
    } catch (error) {
      if (error.code !== "EADDRINUSE") throw error;
    }
    if (tries === 0) console.error("Waiting for another set-up of this checkout…");
    await sleep(200);
  }
}

function installDependencies() {
  const unfinished = join(root, ".install-unfinished");
  const locked = readJson("package-lock.json").packages;
  const isCurrent = (name) =>
    fs.existsSync(join(root, "node_modules", name, "package.json")) &&
    readJson("node_modules", name, "package.json").version === locked[`node_modules/${name}`]?.version;
  // Biome and the browser driver are left out: a GPU host with no network may have been given only these.
  const needed = [...Object.keys(readJson("package.json").dependencies), "vitest", "fast-check"];
  if (!fs.existsSync(unfinished) && needed.every(isCurrent)) return;
  console.error("Installing dependencies…");
  fs.writeFileSync(unfinished, "");
  if (!succeeds("npm", ["ci", "--ignore-scripts", "--include=dev"])) throw new Error("npm ci failed.");
  fs.rmSync(unfinished);
}

function sourceFingerprint() {
  const hash = createHash("sha256");
  const folders = readJson("tsconfig.json").include.filter((folder) => fs.existsSync(join(root, folder)));
  const sources = folders.flatMap((folder) =>
    fs.readdirSync(join(root, folder), { recursive: true }).map((file) => join(folder, file)),
  );
  for (const file of [
    "tsconfig.json",
    "scripts/bundle.js",
    ...sources.filter((name) => name.endsWith(".ts")).sort(),
  ]) {
    hash.update(file).update(fs.readFileSync(join(root, file)));
  }
  return hash.digest("hex");
}

async function build() {
  const stamp = join(root, "dist", ".fingerprint");
  const fingerprint = sourceFingerprint();
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, "utf8") === fingerprint) return;
  console.error("Building…");
  fs.rmSync(join(root, "dist"), { recursive: true, force: true });
  const tsc = join(root, "node_modules/typescript", readJson("node_modules/typescript/package.json").bin.tsc);
  if (!succeeds(process.execPath, [tsc, "--noCheck", "--emitDeclarationOnly"]))
    throw new Error("The build failed.");
  await (await import("./bundle.js")).bundle(root, fingerprint);
  fs.writeFileSync(stamp, fingerprint);
}

function buildExtension(need) {
  if (succeeds(process.execPath, ["extensions/jupyterlab/build.js"])) return;
  if (need === "required") throw new Error("The JupyterLab extension did not build.");
  console.error("The JupyterLab extension did not build. Notebooks work without it, but for its side panel.");
}

/** `extension` is "required", "wanted" or absent. On failure this explains and exits. */
export async function setUp({ extension } = {}) {
  requireSupportedPlatform();
  const unlock = await lock();
  try {
    installDependencies();
    await build();
    if (extension) buildExtension(extension);
  } catch (error) {
    console.error(`Set-up stopped: ${error.message}`);
    process.exit(1);
  }
  unlock();
}
