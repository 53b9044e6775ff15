// Each runner has a file that says how it ended. The runner writes it, and the supervisor adds what only it can know.

import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { warpbookHome } from "./paths.ts";

export const SHUTDOWN_FORMAT = 1;
const KEPT = { ofNotebook: 4, inAll: 200 };

/** What the supervisor knows of a record. */
export interface ShutdownHeader {
  version: number;
  /** The runner's. */
  pid: number;
  /** The last that the runner said of itself. Only "released" and "stuck" are an end of its own. */
  state: "running" | "releasing" | "released" | "stuck";
  /** ISO 8601. */
  endedAt?: string;
  /** To follow "The process that runs cells". */
  ending?: string;
}

/** A name for a new runner's file. Those of one notebook start alike; without a notebook's name, its folder stands for it. */
export function newShutdownFile(): string {
  const notebook = resolve(basename(process.env.WARPBOOK_NOTEBOOK || process.env.JPY_SESSION_NAME || "."));
  const key = createHash("sha256").update(notebook).digest("hex").slice(0, 24);
  return join(warpbookHome(), "shutdowns", `${key}.${randomUUID()}.json`);
}

function newestFirst(folder: string): string[] {
  return readdirSync(folder)
    .map((name) => join(folder, name))
    .map((path) => ({ path, time: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.time - a.time)
    .map(({ path }) => path);
}

function isSibling(path: string, file: string): boolean {
  return path.endsWith(".json") && basename(path).split(".")[0] === basename(file).split(".")[0];
}

/** The files of the same notebook's other runners, newest first. */
export function earlierShutdownFiles(file: string): string[] {
  if (!statSync(dirname(file), { throwIfNoEntry: false })?.isDirectory()) return [];
  return newestFirst(dirname(file)).filter((path) => path !== file && isSibling(path, file));
}

/** A full or read-only disk must not fail a cell or hold up a shutdown, so the record is then done without. */
function ifPossible(step: () => void): void {
  try {
    step();
  } catch {
    // See above.
  }
}

/** It is written after cells, so it does not wait for the disk. */
export function writeShutdownFile(file: string, record: ShutdownHeader): void {
  ifPossible(() => {
    mkdirSync(dirname(dirname(file)), { recursive: true });
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(`${file}.tmp`, JSON.stringify(record), { mode: 0o600 });
    renameSync(`${file}.tmp`, file);
  });
}

/** Adds how a runner ended to what it wrote, if it wrote anything, and deletes old files. */
export function closeShutdownFile(file: string, pid: number, ending: string, orderly: boolean): void {
  let record: ShutdownHeader = { version: SHUTDOWN_FORMAT, pid, state: orderly ? "released" : "running" };
  ifPossible(() => {
    record = JSON.parse(readFileSync(file, "utf8"));
  });
  writeShutdownFile(file, { ...record, ending, endedAt: new Date().toISOString() });
  ifPossible(() => {
    const all = newestFirst(dirname(file));
    const old = [
      ...all.filter((path) => isSibling(path, file)).slice(KEPT.ofNotebook),
      ...all.slice(KEPT.inAll),
    ];
    for (const path of old) rmSync(path, { force: true });
  });
}
