// JupyterLab's front end for widgets. It is installed apart from JupyterLab, and so serves any JupyterLab 4.
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { WIDGETS_BUNDLE } from "./bundles.ts";
import { bundlePrefix, ensureBundle, failedLately } from "./install.ts";

const EXTENSION = join("labextensions", "@jupyter-widgets", "jupyterlab-manager", "package.json");

function dataFolderIn(prefix: string): string {
  return join(prefix, "share", "jupyter");
}

/** The data folder that has it: one that this `jupyter-lab` reads by itself, or else Warpbook's. Installs nothing. */
export function searchWidgets(
  program: string,
  dataFolders: string[],
): { folder: string; isOurs: boolean } | undefined {
  const ours = dataFolderIn(bundlePrefix(WIDGETS_BUNDLE));
  const folders = [...dataFolders, dataFolderIn(join(realpathSync(program), "..", "..")), ours];
  const folder = folders.find((each) => existsSync(join(each, EXTENSION)));
  return folder === undefined ? undefined : { folder, isOurs: folder === ours };
}

/** Gives the data folder to add to Jupyter's path, or nothing if an attempt failed lately. */
export function installWidgets(): string | undefined {
  return failedLately(WIDGETS_BUNDLE) ? undefined : dataFolderIn(ensureBundle(WIDGETS_BUNDLE));
}
