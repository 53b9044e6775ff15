import { existsSync, readFileSync } from "node:fs";
import type { ReleasePicture } from "../../cuda/index.ts";
import { earlierShutdownFiles, SHUTDOWN_FORMAT } from "../../support/shutdown-files.ts";
import { notebook } from "../notebook.ts";
import { shutdownPicture } from "./picture.ts";
import type { ShutdownRecord, ShutdownStep } from "./record.ts";

function read(file: string): ShutdownRecord {
  let record: ShutdownRecord | undefined;
  try {
    record = JSON.parse(readFileSync(file, "utf8"));
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  if (record?.version === SHUTDOWN_FORMAT) return record;
  const problem =
    Number(record?.version) > SHUTDOWN_FORMAT ? "was written by a newer Warpbook" : "is damaged";
  throw new Error(`The record of the last shutdown ${problem}: ${file}`);
}

/** A runner has its file's name among its arguments, which a later process with the same id has not. */
function isStillRunning({ pid, endedAt }: ShutdownRecord, file: string): boolean {
  const command = `/proc/${pid}/cmdline`;
  return endedAt === undefined && existsSync(command) && readFileSync(command, "utf8").includes(file);
}

/**
 * A picture of what was really released when this notebook's Jupyter kernel last ended or crashed: in what order,
 * how long it took and what failed. Undefined if it never has, and outside a notebook.
 */
export function lastShutdown(): ReleasePicture<ShutdownStep> | undefined {
  for (const file of notebook.recorder ? earlierShutdownFiles(notebook.recorder.file) : []) {
    const record = read(file);
    if (!isStillRunning(record, file)) return shutdownPicture(record);
  }
  return undefined;
}
