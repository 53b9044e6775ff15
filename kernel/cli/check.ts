import type { Command } from "commander";
import { type MarkingFlags, withMarkingFlags } from "./grade.ts";

export function addCheckCommand(cli: Command): void {
  const command = cli
    .command("check")
    .description("before you hand in a lab, mark its visible exercises as grade will")
    .argument("<submission>", "your copy of the lab, saved");
  withMarkingFlags(command).action(async (path: string, flags: MarkingFlags) => {
    const { checkFile } = await import("./check-file.ts");
    process.exitCode = await checkFile(path, flags);
  });
}
