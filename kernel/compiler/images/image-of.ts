import { flatten, parsePtx, userLocation } from "../../ptx/index.ts";
import { formatCount } from "../../support/format.ts";
import { AssemblerError } from "../assemble.ts";
import { CompileError, type Diagnostic } from "../diagnostics.ts";
import { optionsOf } from "../options.ts";
import { demangle } from "../signatures/demangle.ts";
import type { Compilation, Source, Target } from "../types.ts";
import { buildImage, type Image } from "./build.ts";

const HINTS: [problem: RegExp, hint: string][] = [
  [/too much shared data/, "For more, declare it `extern __shared__` and give sharedBytes at the launch."],
  [/too much global constant data/, "Keep larger tables in __device__ memory, or pass them as arrays."],
  [
    /Undefined reference|Unresolved extern/,
    "Each cell compiles alone. Share definitions through `%%cuda --header`.",
  ],
];

/** The assembler speaks of symbols, hexadecimal sizes and lines of the PTX. */
function inSourceTerms({ problems }: AssemblerError, { ptx, files }: Compilation): Diagnostic[] {
  const module = parsePtx(ptx);
  const code = module.items.flatMap((item) =>
    item.kind === "function" && item.body ? flatten(item).code : [],
  );
  return problems.map(({ message, ptxLine }) => {
    const instruction = code.find((item) => item.kind === "instruction" && item.line === ptxLine);
    const place =
      instruction?.kind === "instruction" ? userLocation(module, instruction.location) : undefined;
    return {
      severity: "error",
      message: message
        .replace(/\b_Z\w+/g, (symbol) => demangle(symbol).name)
        .replace(/\b0x[\da-f]+(?= (bytes|max))/g, (hex) => formatCount(Number(hex)))
        .replace(/ in 'module.ptx'/, ""),
      ...(place && { ...place, source: files[place.file]?.split("\n")[place.line - 1] }),
      notes: HINTS.filter(([problem]) => problem.test(message))
        .slice(0, 1)
        .map(([, hint]) => hint),
    };
  });
}

/** The image of a compiled source. What the assembler refuses is a `CompileError` at the source's lines. */
export function imageOf(compilation: Compilation, source: Source, target: Target): Image {
  try {
    return buildImage(compilation.ptx, target, {
      ...optionsOf(source),
      defer: true,
    });
  } catch (error) {
    throw error instanceof AssemblerError ? new CompileError(inSourceTerms(error, compilation)) : error;
  }
}
