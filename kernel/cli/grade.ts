import { existsSync } from "node:fs";
import { type Command, InvalidArgumentError } from "commander";
import { parseBytes } from "../support/format.ts";
import { parseDevice, parseSeconds } from "./run.ts";

/** The flags that `grade` and `check` share. */
export interface MarkingFlags {
  timeout?: number;
  memory?: number;
  device?: string;
}

export interface GradeFlags extends MarkingFlags {
  output?: string;
  totals?: string;
  feedback?: string;
  jobs?: number;
}

const LEAST_MEMORY = 256 * 2 ** 20;

function parseMemory(text: string): number {
  const bytes = parseBytes(text) ?? 0;
  if (bytes < LEAST_MEMORY) throw new InvalidArgumentError("Give a size of at least 256MiB, such as 2GiB.");
  return bytes;
}

function parseJobs(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number above 0.");
  return Number(text);
}

/** Students name their files, so the shell may pass one such as `-late.ipynb`, which would be taken for an option. */
export function withDashedFilesAsPaths(args: string[]): string[] {
  if (!["grade", "check"].includes(args[0])) return args;
  const isFile = (arg: string): boolean => /^-(?!-?[a-z]*$)/.test(arg) && existsSync(arg);
  return args.map((arg) => (isFile(arg) ? `./${arg}` : arg));
}

export function withMarkingFlags(command: Command): Command {
  return command
    .option(
      "--timeout <seconds>",
      "for each cell and exercise; by default 20, or more for a slow lab",
      parseSeconds,
    )
    .option("--memory <size>", "for each submission; by default 2GiB", parseMemory)
    .option("--device <device>", "auto, gpu, gpu:N, sim or sim:PROFILE", parseDevice);
}

export function addGradeCommand(cli: Command): void {
  const command = cli
    .command("grade")
    .description("run a lab's exercises on submissions, and print the marks as CSV; this is not a sandbox")
    .argument("<lab>", "the instructor's notebook")
    .argument("<submission...>", "the students' notebooks, or folders or zip archives of them")
    .option("--output <file>", "write the CSV there")
    .option(
      "--totals <file>",
      "also write a CSV with a row for each submission and a column for each exercise",
    )
    .option("--feedback <dir>", "also write a web page for each submission, with its errors and pictures")
    .option("--jobs <count>", "how many to mark at once; by default one per core", parseJobs);
  withMarkingFlags(command).action(async (lab: string, submissions: string[], flags: GradeFlags) => {
    const { gradeFiles } = await import("./grade-files.ts");
    process.exitCode = await gradeFiles(lab, submissions, flags);
  });
}
