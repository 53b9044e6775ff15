import type { MagicInfo } from "../../language/index.ts";
import type { CellMagic, LineMagic } from "./magic.ts";

export interface MagicEntry<Magic> {
  /** Its arguments, as `%help` shows them. */
  usage: string;
  /** One sentence. */
  help: string;
  /** Code is loaded on first use. */
  load(): Promise<Magic>;
}

export const CELL_MAGICS: Record<string, MagicEntry<CellMagic>> = {
  cuda: {
    usage:
      "[--module NAME | --header NAME | --main | --program NAME | --library NAME] [--native] [compiler options] [-- arguments]",
    help: "Compiles CUDA C++ and defines its kernels; or stores a header, or builds a whole program or library with nvcc.",
    load: async () => (await import("./cuda.ts")).cudaMagic,
  },
  writefile: {
    usage: "[-a] NAME",
    help: "Writes the rest of the cell to a file, or with -a appends it.",
    load: async () => (await import("./writefile.ts")).writefileMagic,
  },
  bash: {
    usage: "[--no-raise-error] [-s arguments]",
    help: "Runs the rest of the cell with bash, and fails if its status is not 0.",
    load: async () => (await import("./bash.ts")).bashMagic,
  },
  time: {
    usage: "",
    help: "Shows how long the cell took, with the wait for its work on the device.",
    load: async () => (await import("./time.ts")).timeMagic,
  },
  expect: {
    usage: "Name [text]",
    help: "Passes only if the cell throws that class, with the text in its code, fault kind or message.",
    load: async () => (await import("./expect.ts")).expectMagic,
  },
};

export const LINE_MAGICS: Record<string, MagicEntry<LineMagic>> = {
  device: {
    usage: "[auto | gpu | gpu:N | sim | sim:PROFILE]",
    help: "Chooses the device, or says which is in use.",
    load: async () => (await import("./settings.ts")).deviceMagic,
  },
  checks: {
    usage: "[on | off | strict]",
    help: "Sets whether launches are checked. With strict, warnings are thrown as faults.",
    load: async () => (await import("./settings.ts")).checksMagic,
  },
  summary: {
    usage: "[on | off]",
    help: "Shows or hides the line that ends a cell.",
    load: async () => (await import("./settings.ts")).summaryMagic,
  },
  reset: {
    usage: "",
    help: "Releases every resource and context. Host variables and kernels stay.",
    load: async () => (await import("./settings.ts")).resetMagic,
  },
  recover: {
    usage: "",
    help: "Starts a fresh runner, and carries over data, pinned arrays, kernels, imports, functions and classes.",
    // The supervisor has done the work by the time the new runner reaches this line.
    load: async () => () => {},
  },
  report: {
    usage: "[FILE.ipynb]",
    help: "Records the device, versions, ledger and trace for a bug report; with a file, the cells as they ran too.",
    load: async () => (await import("./report.ts")).reportMagic,
  },
  help: {
    usage: "[magic]",
    help: "Lists the magics.",
    load: async () => (await import("./help.ts")).helpMagic,
  },
};

/** Every magic, under its name as it is typed. */
export function magicInfos(): (MagicInfo & { usage: string })[] {
  const infos = (sign: string, table: Record<string, MagicEntry<unknown>>) =>
    Object.entries(table).map(([name, { usage, help }]) => ({ name: sign + name, usage, help }));
  return [...infos("%%", CELL_MAGICS), ...infos("%", LINE_MAGICS)];
}
