import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "./format.ts";
import { show } from "./validate.ts";

const REASONS: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
  ENOSPC: "the disk is full",
};

export function pathOf(path: unknown, call: string): string {
  if (path instanceof URL) return fileURLToPath(path);
  if (typeof path === "string" && path !== "") return path;
  throw new TypeError(`${call} takes the path of a file, but got ${show(path)}`);
}

/** Runs `step`, and words a failure of the file system as `Cannot ${action}: …`. */
export function withFile<Result>(action: string, step: () => Result): Result {
  try {
    return step();
  } catch (error) {
    const { code = "", syscall, path = "." } = error as NodeJS.ErrnoException;
    if (syscall === undefined) throw error;
    const lacksFolder = code === "ENOENT" && !existsSync(dirname(path));
    const reason = lacksFolder ? "its folder does not exist" : (REASONS[code] ?? messageOf(error));
    throw Object.assign(new Error(`Cannot ${action}: ${reason}.`), { code });
  }
}
