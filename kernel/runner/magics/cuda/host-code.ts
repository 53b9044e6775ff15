// The forms of `%%cuda` that build the cell with nvcc.
import { type BuildOptions, type HostSource, MAIN_FILE, sourcesAmong } from "../../../compiler/index.ts";
import { buildLibrary } from "../../../cuda/index.ts";
import { Executable, Program } from "../../../cudart/index.ts";
import { session } from "../../../runtime/index.ts";
import type { Cell } from "../../cells/cell.ts";
import { libraries } from "../../debug/load.ts";
import type { CellMagicUse } from "../magic.ts";
import type { CudaArguments } from "./arguments.ts";
import { keepLibrary, releaseLibraries } from "./libraries.ts";

/** An empty cell adds nothing to the source files that its options name. */
function sourceOf({ options }: CudaArguments, text: string): HostSource {
  const isUnused = text.trim() === "" && sourcesAmong(options).length > 0;
  return {
    files: isUnused ? [] : [{ name: MAIN_FILE, text }],
    headers: Object.fromEntries(session.settings.headers),
    options,
    folder: process.cwd(),
  };
}

function buildOptions(cell: Cell): BuildOptions {
  return { signal: cell.signal, notice: (text) => cell.notice(text) };
}

async function buildExecutable(parsed: CudaArguments, { body, cell }: CellMagicUse): Promise<Executable> {
  const executable = await Executable.build(sourceOf(parsed, body), {
    ...buildOptions(cell),
    native: parsed.native,
  });
  cell.signal.throwIfAborted();
  return executable;
}

export async function runMain(parsed: CudaArguments, use: CellMagicUse): Promise<void> {
  const { signal } = use.cell;
  const executable = await buildExecutable(parsed, use);
  const { error } = await executable.start({ args: parsed.programArguments, signal });
  signal.throwIfAborted();
  if (error) throw error;
}

export async function defineProgram(parsed: CudaArguments, use: CellMagicUse): Promise<void> {
  const { name } = parsed;
  const doc = `A C++ program. Run it with \`await ${name}.run({ args, stdin })\`.`;
  use.cell.define({ name, type: "cuda.Program", doc }, new Program(await buildExecutable(parsed, use)));
}

export async function defineLibrary(parsed: CudaArguments, { body, cell }: CellMagicUse): Promise<void> {
  const { name } = parsed;
  const source = sourceOf(parsed, body);
  const load = await buildLibrary(name, source, buildOptions(cell));
  cell.signal.throwIfAborted();
  // A build that fails leaves the old library as it is.
  releaseLibraries(name, cell);
  const library = load();
  keepLibrary(name, cell, library);
  libraries.set(name, { source, files: library.files });
  const names = Object.keys(library.functions);
  if (names.length === 0)
    cell.notice(`${name} has no functions. Declare those that cells are to call extern "C".`);
  const type = `{ ${names.map((one) => `${JSON.stringify(one)}: cuda.LibraryFunction`).join("; ")} }`;
  cell.define({ name, type, doc: 'The `extern "C"` functions of a C++ library.' }, library.functions);
}
