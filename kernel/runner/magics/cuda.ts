import type { Source } from "../../compiler/index.ts";
import { codeOf, compile, type Module } from "../../cuda/index.ts";
import { session } from "../../runtime/index.ts";
import { headerRecipes, recipeOf } from "../cells/variables.ts";
import { type CudaArguments, readCudaArguments } from "./cuda/arguments.ts";
import { defineKernels, defineModule } from "./cuda/definitions.ts";
import { exportDefinitions } from "./cuda/exports.ts";
import { warmUpCompilerWhenIdle } from "./cuda/idle.ts";
import { releaseLibraries } from "./cuda/libraries.ts";
import type { CellMagic, CellMagicUse } from "./magic.ts";

type Form = (parsed: CudaArguments, use: CellMagicUse) => void | Promise<void>;

const hostCode = (): Promise<typeof import("./cuda/host-code.ts")> => import("./cuda/host-code.ts");

function storeHeader({ name }: CudaArguments, { body, cell }: CellMagicUse): void {
  const { headers } = session.settings;
  const changed = headers.has(name) && headers.get(name) !== body;
  headers.set(name, body);
  if (changed) cell.notice(`${name} has changed. Run the cells that include it again to use the new one.`);
}

function compileDeviceCode({ options }: CudaArguments, { body, cell }: CellMagicUse): Module {
  const module = compile(body, { options });
  warmUpCompilerWhenIdle();
  if (codeOf(module).compilation.setAside.includes("main"))
    cell.notice(
      "main() was not compiled, so it did not run. To run the program, begin the cell with %%cuda --main.",
    );
  return module;
}

/** A library's options are nvcc's, of which NVRTC gets those that say what the source means. */
function sourceOf({ form, options }: CudaArguments, { body }: CellMagicUse): Source {
  const isShared = (option: string, index: number): boolean =>
    /^(-[DUI]|--?std=)/.test(option) || /^-[DUI]$/.test(options[index - 1] ?? "");
  return {
    text: body,
    options: form === "library" ? options.filter(isShared) : options,
    headers: Object.fromEntries(session.settings.headers),
    folder: process.cwd(),
  };
}

const FORMS: Record<CudaArguments["form"], Form> = {
  header: storeHeader,
  kernels: (parsed, use) => defineKernels(compileDeviceCode(parsed, use), use.cell),
  module: (parsed, use) => defineModule(parsed.name, compileDeviceCode(parsed, use), use.cell),
  main: async (parsed, use) => (await hostCode()).runMain(parsed, use),
  program: async (parsed, use) => (await hostCode()).defineProgram(parsed, use),
  library: async (parsed, use) => (await hostCode()).defineLibrary(parsed, use),
};

/** `%%cuda`: compiles the cell's kernels, stores it as a header, or builds it with its host code. */
export const cudaMagic: CellMagic = async (use) => {
  const parsed = readCudaArguments(use.args);
  await FORMS[parsed.form](parsed, use);
  const hasNames =
    parsed.form !== "main" && parsed.form !== "program" && exportDefinitions(sourceOf(parsed, use));
  // No variable would have %recover run such a cell again.
  if (hasNames && parsed.form === "kernels" && !use.body.includes("__global__"))
    headerRecipes.push(recipeOf(use.cell.count, use.cell.source, "cuda"));
  if (parsed.form !== "library") releaseLibraries(parsed.name, use.cell);
};
