import { type Command, InvalidArgumentError } from "commander";
import { parseBytes } from "../support/format.ts";
import { parseDevice, parseSeconds } from "./run.ts";

export interface GradeFlags {
  output?: string;
  timeout?: number;
  memory?: number;
  jobs?: number;
  device?: string;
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

export function addGradeCommand(cli: Command): void {
  cli
    .command("grade")
    .description("run a lab's exercises on submissions, and print the marks as CSV; this is not a sandbox")
    .argument("<lab>", "the instructor's notebook")
    .argument("<submission...>", "the students' notebooks")
    .option("--output <file>", "write the CSV there")
    .option(
      "--timeout <seconds>",
      "for each cell; by default 20, or ten times the lab's slowest",
      parseSeconds,
    )
    .option("--memory <size>", "for each submission; by default 2GiB", parseMemory)
    .option("--jobs <count>", "how many to mark at once; by default one per core", parseJobs)
    .option("--device <device>", "auto, gpu, gpu:N, sim or sim:PROFILE", parseDevice)
    .action(async (lab: string, submissions: string[], flags: GradeFlags) => {
      const { gradeFiles } = await import("./grade-files.ts");
      process.exitCode = await gradeFiles(lab, submissions, flags);
    });
}
