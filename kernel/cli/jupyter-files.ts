import * as fs from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { supportedEncryption } from "../protocol/index.ts";
import { CERTIFICATES_AT_LAUNCH, parkCertificates } from "../support/certificates.ts";
import { KERNELSPEC, kernelCommand } from "../support/kernelspec.ts";
import { packageRoot } from "../support/paths.ts";
import { splitPath } from "../toolchain/index.ts";

const PREBUILT_EXTENSION = join(packageRoot, "extensions", "jupyterlab", "labextension");

/** The folder of one user's kernelspecs and extensions, by Jupyter's rules for Linux. */
export function userDataFolder(): string {
  const { JUPYTER_DATA_DIR, XDG_DATA_HOME } = process.env;
  return resolve(JUPYTER_DATA_DIR || join(XDG_DATA_HOME || join(homedir(), ".local", "share"), "jupyter"));
}

/** Where Jupyter looks for kernelspecs, as far as can be told without asking Python. */
export function dataFolders(): string[] {
  const { JUPYTER_PATH, VIRTUAL_ENV, CONDA_PREFIX } = process.env;
  const shared = (prefix: string | undefined): string[] => (prefix ? [join(prefix, "share", "jupyter")] : []);
  return [
    ...splitPath(JUPYTER_PATH),
    ...[VIRTUAL_ENV, CONDA_PREFIX].flatMap(shared),
    userDataFolder(),
    ...["/usr/local", "/usr"].flatMap(shared),
  ];
}

export function kernelspecIn(dataFolder: string): string {
  return join(dataFolder, "kernels", "warpbook");
}

function extensionIn(dataFolder: string): string {
  return join(dataFolder, "labextensions", "warpbook-jupyterlab");
}

/** Fills a folder beside `folder` and swaps it in, so that a failure leaves the old one whole. */
function replaceFolder(folder: string, fill: (draft: string) => void): string {
  fs.mkdirSync(dirname(folder), { recursive: true });
  // One level up, where Jupyter does not look for kernelspecs or extensions.
  const work = fs.mkdtempSync(join(dirname(dirname(folder)), ".warpbook-"));
  try {
    const draft = join(work, "new");
    fs.mkdirSync(draft);
    fill(draft);
    if (fs.existsSync(folder)) fs.renameSync(folder, join(work, "old"));
    fs.renameSync(draft, folder);
  } finally {
    fs.rmSync(work, { recursive: true, force: true });
  }
  return folder;
}

function writeKernelspec(folder: string): void {
  const kernelspec = {
    argv: kernelCommand(),
    display_name: KERNELSPEC.display_name,
    language: KERNELSPEC.language,
    interrupt_mode: "message",
    kernel_protocol_version: "5.5",
    metadata: { debugger: true, supported_encryption: supportedEncryption() },
    env: parkCertificates(process.env.NODE_EXTRA_CA_CERTS && CERTIFICATES_AT_LAUNCH),
  };
  fs.writeFileSync(join(folder, "kernel.json"), `${JSON.stringify(kernelspec, null, 2)}\n`);
}

function copyExtension(folder: string): void {
  fs.cpSync(PREBUILT_EXTENSION, folder, { recursive: true });
  fs.copyFileSync(join(packageRoot, "install.json"), join(folder, "install.json"));
}

/** Puts the kernelspec and the extension in a Jupyter data folder. A checkout may not have built the latter. */
export function placeJupyterFiles(dataFolder: string): { kernelspec: string; extension?: string } {
  const isBuilt = fs.existsSync(join(PREBUILT_EXTENSION, "package.json"));
  return {
    kernelspec: replaceFolder(kernelspecIn(dataFolder), writeKernelspec),
    extension: isBuilt ? replaceFolder(extensionIn(dataFolder), copyExtension) : undefined,
  };
}

/** Removes what `placeJupyterFiles` made, and returns the folders that were there. */
export function removeJupyterFiles(dataFolder: string): string[] {
  const present = [kernelspecIn(dataFolder), extensionIn(dataFolder)].filter(fs.existsSync);
  for (const folder of present) fs.rmSync(folder, { recursive: true });
  return present;
}
