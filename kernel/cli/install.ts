import { join } from "node:path";
import type { Command } from "commander";
import { packageRoot } from "../support/paths.ts";
import { type DestinationOptions, dataFolderOf, withDestination } from "./destination.ts";
import { placeJupyterFiles, removeJupyterFiles } from "./jupyter-files.ts";
import { prepareCompiler } from "./machine.ts";

const VSCODE_SETTINGS = join(packageRoot, "notebooks", ".vscode");

export function addInstallCommand(cli: Command): void {
  withDestination(cli.command("install"))
    .description("add the kernelspec and the JupyterLab extension to your own Jupyter, and get NVRTC")
    .action((options: DestinationOptions) => {
      const { kernelspec, extension } = placeJupyterFiles(dataFolderOf(options));
      console.log(`Installed the kernelspec in ${kernelspec}`);
      if (extension) console.log(`Installed the JupyterLab extension in ${extension}`);
      else console.error("The JupyterLab extension is not built; `npm start -- install` builds it first.");
      console.log(
        `For VS Code, copy ${VSCODE_SETTINGS} into your notebooks' folder, or it marks CUDA C++ as errors.`,
      );
      console.log("For sliders and buttons, your JupyterLab also needs the package jupyterlab_widgets.");
      prepareCompiler();
    });
}

export function addUninstallCommand(cli: Command): void {
  withDestination(cli.command("uninstall"))
    .description("remove what install added")
    .action((options: DestinationOptions) => {
      const dataFolder = dataFolderOf(options);
      const removed = removeJupyterFiles(dataFolder);
      for (const folder of removed) console.log(`Removed ${folder}`);
      if (removed.length === 0) console.log(`Warpbook is not installed in ${dataFolder}`);
    });
}
