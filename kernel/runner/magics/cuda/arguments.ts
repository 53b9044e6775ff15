import { isAbsolute, normalize } from "node:path";
import { UsageError, wordsOf } from "../magic.ts";
import { isVariableName } from "./names.ts";

export interface CudaArguments {
  /** What is to become of the cell. Each but the first is a flag. */
  form: "kernels" | "header" | "module" | "main" | "program" | "library";
  /** Of the header, or of the variable to define. */
  name: string;
  native: boolean;
  /** For NVRTC, or for nvcc in the forms that build host code. */
  options: string[];
  /** What follows `--`. */
  programArguments: string[];
}

const FORM = /^--(?:(main)|(header|module|program|library)(?:=(.*))?)$/;
/** For the forms that take a name. */
const EXAMPLES: Record<string, string> = { header: "util.cuh", module: "m", program: "p", library: "lib" };

function validate({ form, name, native, options, programArguments }: CudaArguments): void {
  const isHeader = form === "header";
  const isProgram = form === "main" || form === "program";
  const problems: [boolean, string][] = [
    [form in EXAMPLES && name === "", `--${form} needs a name, as in %%cuda --${form} ${EXAMPLES[form]}`],
    [
      isHeader && (isAbsolute(name) || name.startsWith("../")),
      `A stored header needs a relative name such as util.cuh, not ${name}.`,
    ],
    [
      isHeader && options.length > 0,
      `A header is not compiled, so it takes no options. Give ${options[0]} to the cells that include it.`,
    ],
    [
      form in EXAMPLES && !isHeader && !isVariableName(name),
      `--${form} needs a name that is free for a variable, and \`${name}\` is not.`,
    ],
    [native && !isProgram, "--native is for a program, so it needs --main or --program."],
    [
      form === "program" && programArguments.length > 0,
      `--program only builds. Give arguments to each run, as in await ${name}.run({ args: ${JSON.stringify(programArguments)} }).`,
    ],
    [!isProgram && programArguments.length > 0, "What follows -- is for a program, so it needs --main."],
    [
      !isProgram && form !== "library" && /^[^-]/.test(options[0] ?? ""),
      `%%cuda takes options on its line, and the code from the next line on, but got \`${options[0]}\`.`,
    ],
  ];
  const problem = problems.find(([applies]) => applies);
  if (problem) throw new UsageError(problem[1]);
}

export function readCudaArguments(line: string): CudaArguments {
  const parsed: CudaArguments = {
    form: "kernels",
    name: "",
    native: false,
    options: [],
    programArguments: [],
  };
  const words = wordsOf("%%cuda", line);
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [, main, named, attached] = FORM.exec(word) ?? [];
    const form = (main ?? named) as CudaArguments["form"] | undefined;
    if (form && parsed.form !== "kernels" && parsed.form !== form)
      throw new UsageError("%%cuda takes only one of --header, --module, --main, --program and --library.");
    parsed.form = form ?? parsed.form;
    if (named) {
      const name = attached ?? (words[0]?.startsWith("-") ? undefined : words.shift()) ?? "";
      parsed.name = form === "header" && name ? normalize(name) : name;
    } else if (word === "--native") parsed.native = true;
    else if (word === "--") parsed.programArguments = words.splice(0);
    else if (!main) parsed.options.push(word);
  }
  validate(parsed);
  return parsed;
}
