import { codeOf, compile } from "../../cuda/index.ts";
import { session } from "../../runtime/index.ts";
import { readCudaArguments } from "./cuda/arguments.ts";
import { defineKernels, defineModule } from "./cuda/definitions.ts";
import type { CellMagic } from "./magic.ts";

/** `%%cuda`: compiles the cell and defines its kernels, stores it as a header, or runs it as a compilation. */
export const cudaMagic: CellMagic = async ({ args, body, cell }) => {
  const { header, module, main, options, programArguments } = readCudaArguments(args);
  const { headers } = session.settings;
  if (header !== undefined) {
    const changed = headers.has(header) && headers.get(header) !== body;
    headers.set(header, body);
    if (changed)
      cell.notice(`${header} has changed. Run the cells that include it again to use the new one.`);
  } else if (main) {
    const { runProgram } = await import("./cuda/program.ts");
    await runProgram({ text: body, options, programArguments, headers }, cell);
  } else {
    const compiled = compile(body, { options });
    if (codeOf(compiled).compilation.setAside.includes("main"))
      cell.notice(
        "main() was not compiled, so it did not run. To run the program, begin the cell with %%cuda --main.",
      );
    if (module !== undefined) defineModule(module, compiled, cell);
    else defineKernels(compiled, cell);
  }
};
