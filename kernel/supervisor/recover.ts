import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Done, Manifest, Origin, RanCell, Task } from "../runner/index.ts";
import type { Failure } from "../support/failure.ts";
import { listByCell, placeOf } from "./losses.ts";
import { adviceOn } from "./remake.ts";

/** What `%recover` needs of the notebook. */
export interface Recovery {
  perform(task: Task): Promise<Done>;
  /** Runs code with its output hidden, as the cell with that count. */
  replay(code: string, count: number): Promise<Done>;
  replaceRunner(): Promise<void>;
  history: RanCell[];
}

function report(carried: Record<string, Origin[]>, lost: Manifest["lost"], advice: string[]): string {
  const lines = ["Started a fresh runner."];
  for (const [what, origins] of Object.entries(carried)) {
    if (origins.length > 0) lines.push(`Carried over ${what}: ${listByCell(origins)}.`);
  }
  if (lost.length === 0) return [...lines, "No variable was lost."].join("\n");
  const byCell = lost.toSorted((a, b) => a.cell - b.cell);
  lines.push(
    "Could not carry over:",
    ...byCell.map(({ name, cell, why }) => `  ${name} (${placeOf(cell)}): ${why}`),
    ...advice,
  );
  return lines.join("\n");
}

async function restore(recovery: Recovery, saved: Manifest, file: string): Promise<string> {
  const lost = [...saved.lost];
  const lose = (origins: Origin[], { ename, evalue }: Failure): void => {
    lost.push(...origins.map((origin) => ({ ...origin, why: `${ename}: ${evalue.split("\n")[0]}` })));
  };
  const defined: Record<string, Origin[]> = { cuda: [], typescript: [] };
  const define = async (language: string): Promise<void> => {
    for (const { cell, source, names } of saved.definitions.filter((each) => each.language === language)) {
      const origins = names.map((name) => ({ name, cell }));
      const { failure } = await recovery.replay(source, cell);
      if (failure) lose(origins, failure);
      else defined[language].push(...origins);
    }
  };
  // A %%cuda cell may define a name that has since become data, and a class's fields may read data.
  await define("cuda");
  const { manifest: restored, failure } = await recovery.perform({ kind: "restore", file });
  if (failure) lose(saved.data, failure);
  lost.push(...(restored?.lost ?? []));
  await define("typescript");

  const carried = {
    data: restored?.data ?? [],
    "pinned arrays": restored?.pinned ?? [],
    kernels: [...defined.cuda, ...(restored?.kernels ?? [])],
    "imports, functions and classes": defined.typescript,
  };
  const values = [...carried.data, ...carried["pinned arrays"]];
  const definitions = [...carried.kernels, ...defined.typescript];
  return report(carried, lost, await adviceOn(lost, { values, definitions }, recovery.history));
}

/** Moves what can be moved into a fresh runner. If saving fails, the old runner is left as it is. */
export async function recover(recovery: Recovery): Promise<{ report: string } | { failure: Failure }> {
  const folder = mkdtempSync(join(tmpdir(), "warpbook-recover-"));
  const removeFolder = (): void => rmSync(folder, { recursive: true, force: true });
  process.once("exit", removeFolder);
  try {
    const file = join(folder, "variables");
    const { manifest, failure } = await recovery.perform({ kind: "save", file });
    if (failure) return { failure };
    await recovery.replaceRunner();
    return { report: await restore(recovery, manifest as Manifest, file) };
  } finally {
    process.off("exit", removeFolder);
    removeFolder();
  }
}
