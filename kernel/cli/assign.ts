import type { Command } from "commander";
import { InputError } from "../client/index.ts";
import { realTarget } from "../support/files.ts";
import { plural } from "../support/format.ts";

async function assign(path: string, { output }: { output: string }): Promise<void> {
  const [{ readLab }, { studentCopy }, { checkWritable, writeNotebook }] = await Promise.all([
    import("../teaching/lab.ts"),
    import("../teaching/assign.ts"),
    import("../client/write.ts"),
  ]);
  const lab = readLab(path);
  checkWritable(output);
  if (realTarget(output) === realTarget(path))
    throw new InputError(`--output would overwrite the lab ${path}, and its solutions would be lost.`);
  writeNotebook(output, studentCopy(lab, output));
  const solutions = lab.cells.flatMap((cell) => cell.solutions);
  const hidden = lab.cells.flatMap((cell) => cell.exercises).filter((call) => call.hidden);
  console.error(
    `Wrote ${output}, without ${plural(solutions.length, "solution")} and ${plural(hidden.length, "hidden exercise")}.`,
  );
}

export function addAssignCommand(cli: Command): void {
  cli
    .command("assign")
    .description("make the student's copy of a lab: no solutions, hidden exercises or outputs")
    .argument("<lab>", "the instructor's notebook")
    .requiredOption("--output <file>", "where to write the copy")
    .action(assign);
}
