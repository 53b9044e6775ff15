import { Command, InvalidArgumentError, type ParseOptionsResult } from "commander";
import { splitWords } from "../support/words.ts";
import { parseDevice } from "./run.ts";

export interface ExecFlags {
  nvcc?: string[];
  device?: string;
  checks: boolean;
  report?: string;
}

/** Commander would take the words after `--` for more files. */
class ExecCommand extends Command {
  programArguments: string[] = [];

  override parseOptions(given: string[]): ParseOptionsResult {
    const end = given.includes("--") ? given.indexOf("--") : given.length;
    this.programArguments = given.slice(end + 1);
    return super.parseOptions(given.slice(0, end));
  }
}

function addOptions(text: string, earlier: string[] = []): string[] {
  const words = splitWords(text);
  if (!words) throw new InvalidArgumentError("A quote is not closed.");
  return [...earlier, ...words];
}

export function addExecCommand(cli: Command): void {
  const command = new ExecCommand("exec");
  command
    .copyInheritedSettings(cli)
    .description("build a CUDA C++ program with nvcc, and run it tracked and checked")
    .usage("[options] <file...> [-- arguments]")
    .argument("<file...>", "its source files: .cu, .cpp, .cc or .c")
    .option("--nvcc <options>", 'options for nvcc, as in --nvcc "-O2 -DN=64"', addOptions)
    .option("--device <device>", "auto, gpu, gpu:N, sim or sim:PROFILE", parseDevice)
    .option("--no-checks", "do not check the kernels' memory accesses")
    .option("--report <file>", "write a notebook that holds the sources and replays the run")
    .action(async (files: string[], flags: ExecFlags) => {
      const { execFiles } = await import("./exec-files.ts");
      process.exitCode = await execFiles(files, command.programArguments, flags);
    });
  cli.addCommand(command);
}
