import { spawnSync } from "node:child_process";
import { join, resolve } from "node:path";
import { type Command, Option } from "commander";
import { SetupError } from "../toolchain/index.ts";
import { userDataFolder } from "./jupyter-files.ts";

/** Where `install` and `uninstall` act. */
export interface DestinationOptions {
  user?: boolean;
  sysPrefix?: boolean;
  prefix?: string;
}

export function withDestination(command: Command): Command {
  return command
    .addOption(new Option("--user", "for this user (the default)").conflicts(["sysPrefix", "prefix"]))
    .addOption(new Option("--sys-prefix", "in the active Python environment").conflicts("prefix"))
    .option("--prefix <dir>", "under DIR/share/jupyter");
}

function activePythonPrefix(): string {
  const active = process.env.VIRTUAL_ENV || process.env.CONDA_PREFIX;
  if (active) return active;
  const script = "import sys; print(sys.prefix, end='')";
  const { status, stdout } = spawnSync("python3", ["-c", script], { encoding: "utf8" });
  if (status === 0) return stdout;
  throw new SetupError("--sys-prefix found no Python environment. Activate one, or use --prefix DIR.");
}

export function dataFolderOf({ sysPrefix, prefix }: DestinationOptions): string {
  if (prefix === "") throw new SetupError("--prefix needs a folder, and got an empty name.");
  const chosen = sysPrefix ? activePythonPrefix() : prefix;
  return chosen === undefined ? userDataFolder() : join(resolve(chosen), "share", "jupyter");
}
