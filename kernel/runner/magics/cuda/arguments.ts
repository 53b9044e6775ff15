import { isAbsolute, normalize } from "node:path";
import { UsageError, wordsOf } from "../magic.ts";
import { isVariableName } from "./names.ts";

export interface CudaArguments {
  header?: string;
  module?: string;
  main: boolean;
  /** For NVRTC, or with `main` for nvcc. */
  options: string[];
  /** What follows `--`. */
  programArguments: string[];
}

function validate({ header, module, main, options, programArguments }: CudaArguments): void {
  const problems: [boolean, string][] = [
    [
      [header !== undefined, module !== undefined, main].filter(Boolean).length > 1,
      "%%cuda takes only one of --header, --module and --main.",
    ],
    [header === "", "--header needs a name, as in %%cuda --header util.cuh"],
    [
      header !== undefined && (isAbsolute(header) || header.startsWith("../")),
      `A stored header needs a relative name such as util.cuh, not ${header}.`,
    ],
    [
      header !== undefined && options.length > 0,
      `A header is not compiled, so it takes no options. Give ${options[0]} to the cells that include it.`,
    ],
    [module === "", "--module needs a name, as in %%cuda --module m"],
    [
      module !== undefined && !isVariableName(module),
      `--module needs a name that is free for a variable, and \`${module}\` is not.`,
    ],
    [!main && programArguments.length > 0, "What follows -- is for a program, so it needs --main."],
    [
      !main && /^[^-]/.test(options[0] ?? ""),
      `%%cuda takes options on its line, and the code from the next line on, but got \`${options[0]}\`.`,
    ],
  ];
  const problem = problems.find(([applies]) => applies);
  if (problem) throw new UsageError(problem[1]);
}

export function readCudaArguments(line: string): CudaArguments {
  const parsed: CudaArguments = { main: false, options: [], programArguments: [] };
  const words = wordsOf("%%cuda", line);
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [, key, attached] = /^--(header|module)(?:=(.*))?$/.exec(word) ?? [];
    if (key) {
      const value = attached ?? (words[0]?.startsWith("-") ? undefined : words.shift()) ?? "";
      parsed[key as "header" | "module"] = key === "header" && value ? normalize(value) : value;
    } else if (word === "--main") parsed.main = true;
    else if (word === "--") parsed.programArguments = words.splice(0);
    else parsed.options.push(word);
  }
  validate(parsed);
  return parsed;
}
