import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Command, InvalidArgumentError } from "commander";
import { messageOf } from "../support/format.ts";
import { SIGNALS } from "../support/signal-actions.ts";
import { findJupyterLab, installWidgets, SetupError, searchWidgets } from "../toolchain/index.ts";
import { dataFolders, placeJupyterFiles, userDataFolder } from "./jupyter-files.ts";
import { prepareCompiler } from "./machine.ts";

interface LabOptions {
  browser: boolean;
  port?: number;
  device?: string;
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65535) return Number(text);
  throw new InvalidArgumentError("A port is a whole number from 0 to 65535.");
}

/**
 * Jupyter opens a file that leads on to the link, which keeps the token out of the browser's arguments. On WSL
 * the browser is Windows's, and cannot read that file, so it gets the link itself.
 */
function browserArguments(path: string): string[] {
  if (!process.env.WSL_DISTRO_NAME) return [];
  return ["--ServerApp.use_redirect_file=False", `--LabApp.default_url=/${pageOf(path)}`];
}

/** The address of the folder or notebook, from the server's base. */
function pageOf(path: string): string {
  return fs.statSync(path).isDirectory() ? "lab" : `lab/tree/${encodeURIComponent(basename(path))}`;
}

function labArguments(path: string, { browser, port }: LabOptions): string[] {
  const isFolder = fs.statSync(path).isDirectory();
  return [
    "--ip=127.0.0.1",
    `--ServerApp.root_dir=${isFolder ? path : dirname(path)}`,
    "--MappingKernelManager.default_kernel_name=warpbook",
    ...(port === undefined ? [] : [`--port=${port}`]),
    ...(browser ? browserArguments(path) : ["--no-browser"]),
    ...(process.getuid?.() === 0 ? ["--allow-root"] : []),
    ...(isFolder ? [] : [path]),
  ];
}

/** The data folder that gives this JupyterLab widgets, if it needs one. All else works without them. */
function widgetsFolder(program: string): string | undefined {
  const found = searchWidgets(program, dataFolders());
  if (found) return found.isOurs ? found.folder : undefined;
  try {
    const folder = installWidgets();
    if (folder) return folder;
  } catch (error) {
    console.error(messageOf(error));
  }
  console.error("JupyterLab starts without sliders and buttons. For those, add jupyterlab_widgets to it.");
  return undefined;
}

/**
 * A private folder, first on Jupyter's search paths, with the kernelspec, the extension and the token.
 * A configuration file outranks a user's setting that turns tokens off, and unlike an argument it is not
 * visible to other users.
 */
function labEnvironment(folder: string, token: string, { device }: LabOptions): NodeJS.ProcessEnv {
  placeJupyterFiles(folder);
  const config = JSON.stringify({ IdentityProvider: { token } });
  for (const application of ["server", "lab"]) {
    fs.writeFileSync(join(folder, `jupyter_${application}_config.json`), config);
  }
  const first = (variable: string): string => [folder, process.env[variable]].filter(Boolean).join(delimiter);
  return {
    ...process.env,
    JUPYTER_PATH: first("JUPYTER_PATH"),
    JUPYTER_CONFIG_PATH: first("JUPYTER_CONFIG_PATH"),
    ...(device === undefined ? {} : { WARPBOOK_DEVICE: device }),
  };
}

/** Jupyter does not print a token that it was given, so we print the link once it has chosen its port. */
async function announce(server: ChildProcess, token: string, path: string): Promise<void> {
  const runtime = process.env.JUPYTER_RUNTIME_DIR || join(userDataFolder(), "runtime");
  while (server.exitCode === null && server.signalCode === null) {
    await sleep(100);
    let info: { url: string; token: string };
    try {
      info = JSON.parse(fs.readFileSync(join(runtime, `jpserver-${server.pid}.json`), "utf8"));
    } catch {
      continue;
    }
    if (info.token !== token) continue;
    console.log(`\nWarpbook is at ${info.url}${pageOf(path)}?token=${token}\nCtrl-C stops it.\n`);
    return;
  }
}

async function lab(target: string, options: LabOptions): Promise<void> {
  const path = resolve(target);
  if (!fs.existsSync(path)) throw new SetupError(`There is no folder or notebook at ${path}.`);
  const { program } = findJupyterLab();
  const widgets = widgetsFolder(program);
  prepareCompiler(options.device);
  const token = process.env.JUPYTER_TOKEN || randomBytes(24).toString("hex");
  const folder = fs.mkdtempSync(join(tmpdir(), "warpbook-lab-"));
  try {
    const env = labEnvironment(folder, token, options);
    if (widgets) env.JUPYTER_PATH += delimiter + widgets;
    const server = spawn(program, labArguments(path, options), { env, stdio: ["ignore", 2, 2] });
    for (const signal of SIGNALS) process.on(signal, () => server.kill("SIGTERM"));
    const [[status]] = await Promise.all([once(server, "exit"), announce(server, token, path)]);
    process.exitCode = status ?? 1;
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

export function addLabCommand(cli: Command): void {
  cli
    .command("lab")
    .description("open JupyterLab, on loopback, with the kernel and the extension in place")
    .argument("[dir]", "the folder to serve, or a notebook to open", ".")
    .option("--port <port>", "the port to try first", parsePort)
    .option("--no-browser", "print the link without opening it")
    .option("--device <device>", "auto, gpu, gpu:N, sim or sim:PROFILE")
    .action(lab);
}
