import { Command, InvalidArgumentError, type ParseOptionsResult } from "commander";
import type { Parameter } from "../client/index.ts";

export interface RunFlags {
  output?: string;
  html?: string;
  allowErrors?: boolean;
  check?: boolean;
  parameter?: Parameter[];
  timeout?: number;
  hangTimeout?: number;
  device?: string;
  server?: string;
}

export const HANG_SECONDS = 10;

/** No argument can hold it, so it can join two. */
const JOINER = "\0";

/** Commander's options take one value or any number, and `-p` takes two, of which the second may be `-1`. */
class RunCommand extends Command {
  override parseOptions(given: string[]): ParseOptionsResult {
    const args = [...given];
    for (let index = 0; index < args.length && args[index] !== "--"; index++) {
      if (args[index] !== "-p" && args[index] !== "--parameter") continue;
      args.splice(index + 1, 2, args.slice(index + 1, index + 3).join(JOINER));
    }
    return super.parseOptions(args);
  }
}

function addParameter(text: string, earlier: Parameter[] = []): Parameter[] {
  const [name, value] = text.split(JOINER);
  if (value === undefined) throw new InvalidArgumentError("Give a name and a value, as in -p n 1024.");
  return [...earlier, [name, value]];
}

export function parseSeconds(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError("Give a number of seconds above 0.");
  return Number(text);
}

export function parseDevice(text: string): string {
  if (/^(auto|gpu(:\d+)?|sim(:.+)?)$/.test(text)) return text;
  throw new InvalidArgumentError("The device is auto, gpu, gpu:N, sim or sim:PROFILE.");
}

export function addRunCommand(cli: Command): void {
  const command = new RunCommand("run")
    .copyInheritedSettings(cli)
    .description("execute notebooks")
    .argument("<file...>", "the notebooks, each run in a Jupyter kernel of its own")
    .option("--output <file>", "write the executed notebook; the input changes only if this names it")
    .option("--html <file>", "write the executed notebook as one web page")
    .option("--allow-errors", "go on after a cell fails, and do not count that as a failure")
    .option("--check", "say, cell by cell, whether the saved results and errors came back")
    .option("-p, --parameter <name value>", 'set a variable after the cell tagged "parameters"', addParameter)
    .option("--timeout <seconds>", "interrupt a cell that runs for longer", parseSeconds)
    .option(
      "--hang-timeout <seconds>",
      `with --check, how long a cell that was saved as interrupted runs (default: ${HANG_SECONDS})`,
      parseSeconds,
    )
    .option("--device <device>", "auto, gpu, gpu:N, sim or sim:PROFILE", parseDevice)
    .option("--server <url>", "run on a Jupyter Server or JupyterHub; the token comes from JUPYTER_TOKEN")
    .action(async (files: string[], flags: RunFlags) => {
      const { runFiles } = await import("./run-files.ts");
      process.exitCode = await runFiles(files, flags);
    });
  cli.addCommand(command);
}
