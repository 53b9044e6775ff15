import { existsSync } from "node:fs";
import { join } from "node:path";
import { lineAt } from "../../support/text.ts";
import type { CompilerFiles } from "../../toolchain/index.ts";
import type { Diagnostic } from "../diagnostics.ts";
import type { Options } from "../options.ts";
import { MAIN_FILE, type Source } from "../types.ts";
import { type Rename, renderFiles } from "./edits.ts";
import { HostCode } from "./host-code.ts";
import { Includes } from "./includes.ts";
import { type Declaration, outline } from "./outline.ts";
import { type Preprocessed, preprocess } from "./preprocess.ts";
import type { Token } from "./tokens.ts";

const CPP_VERSIONS: Record<string, string> = {
  "03": "199711",
  11: "201103",
  14: "201402",
  17: "201703",
  20: "202002",
};

function predefinedMacros(
  options: Options,
  architecture: string,
  [major = 13, minor = 0]: number[],
): string[] {
  const standard = options.passed.findLast((option) => option.startsWith("--std="))?.slice(-2) ?? "17";
  return [
    ...["__CUDACC__", "__CUDACC_RTC__", "__NVCC__", "__LP64__"],
    `__cplusplus=${CPP_VERSIONS[standard] ?? CPP_VERSIONS[20]}L`,
    `__CUDA_ARCH__=${Number.parseInt(architecture, 10) * 10}`,
    `__CUDACC_VER_MAJOR__=${major}`,
    `__CUDACC_VER_MINOR__=${minor}`,
    `CUDART_VERSION=${major * 1000 + minor * 10}`,
  ];
}

/** A source with its own headers, read into declarations. */
export class Unit {
  readonly includes: Includes;
  readonly code: Preprocessed;
  readonly host: HostCode;
  /** The user's `--pre-include`s, as keys of `files` where they are its own. */
  readonly preIncludes: string[];
  /** The files as the user wrote them. */
  readonly files: Record<string, string>;

  constructor(source: Source, options: Options, architecture: string, compiler: CompilerFiles) {
    this.includes = new Includes(source, options.includePaths);
    this.preIncludes = options.preIncludes.map((name) => this.includes.find(`"${name}"`, MAIN_FILE) ?? name);
    this.code = preprocess(this.includes, {
      defines: [...predefinedMacros(options, architecture, compiler.version), ...options.defines],
      undefines: options.undefines,
      preIncludes: this.preIncludes,
      provides: (name) => compiler.includes.some((folder) => existsSync(join(folder, name))),
    });
    this.files = Object.fromEntries(this.includes.texts);
    this.host = new HostCode(outline(this.code.tokens), options.defaultDevice);
  }

  /** The files as NVRTC should get them. */
  render(rename: Rename): Record<string, string> {
    return renderFiles(this.includes.texts, this.code, this.host, rename);
  }

  lineOf({ span }: Token): number {
    return lineAt(this.files[span.file], span.start);
  }

  /** The declarations around a place that the compiler names, outermost first. */
  declarationsAt({ file, line, column }: Pick<Diagnostic, "file" | "line" | "column">): Declaration[] {
    if (file === undefined || line === undefined || !Object.hasOwn(this.files, file)) return [];
    const lines = this.files[file].split("\n", line);
    const lineEnd = lines.join("\n").length;
    const lineStart = lineEnd - lines[lines.length - 1].length;
    const within = (from: number, to: number): Declaration[] =>
      this.host.all.filter(({ tokens }) => {
        const [first, last] = [tokens[0].span, tokens[tokens.length - 1].span];
        return first.file === file && first.start <= to && from < last.end;
      });
    const exact = column === undefined ? [] : within(lineStart + column - 1, lineStart + column - 1);
    return exact.length > 0 ? exact : within(lineStart, lineEnd);
  }
}
