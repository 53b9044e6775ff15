import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";

/** The folders of a variable such as PATH. */
export function splitPath(value: string | undefined): string[] {
  return (value ?? "").split(delimiter).filter(Boolean);
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Where a program is on PATH. */
export function findProgram(name: string, env: NodeJS.ProcessEnv = process.env): string | undefined {
  return splitPath(env.PATH)
    .map((folder) => resolve(folder, name))
    .find(isExecutable);
}

/** Differs whenever the file does, without reading it. Empty if there is no such file. */
export function fileStamp(path: string): string {
  try {
    const { size, mtimeMs, ino } = statSync(path);
    return `${size}:${mtimeMs}:${ino}`;
  } catch {
    return "";
  }
}
