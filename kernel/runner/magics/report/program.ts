// The notebook that `warpbook exec --report` writes: the cells that would have done the same, with its outputs.
import { isUtf8 } from "node:buffer";
import type { IOutput } from "@jupyterlab/nbformat";
import { plainFailure } from "../../../support/failure.ts";
import { aside, metadataSymbol } from "../../../support/mime.ts";
import { joinWords } from "../../../support/words.ts";
import type { RanCell } from "../../messages.ts";
import { reportNotebook, type WrittenReport } from "./notebook.ts";
import { Redactor } from "./privacy.ts";
import { makeReport } from "./record.ts";
import { relocator } from "./relocate.ts";

/** A program as `warpbook exec` built and ran it, in the working folder. */
export interface RanProgram {
  /** The files on the command line. */
  sources: string[];
  options: string[];
  args: string[];
  stdin?: Buffer;
  checks: boolean;
  /** The text of each source and header, by its path. */
  files: Record<string, string>;
  notices: string[];
  run: { stdout: string; stderr: string; error?: Error };
}

const STRING = /"(?:\\.|[^"\\\n])*"/g;

/** Without this cell, a replay beside the program would write over its sources. */
function freshFolderCell(paths: string[]): string {
  const depth = Math.max(0, ...paths.map((path) => (/^(\.\.\/)*/.exec(path)?.[0].length ?? 0) / 3));
  return [
    "// The sources go to a temporary folder, so that no file of yours is overwritten.",
    'import * as fs from "node:fs";',
    'import { tmpdir } from "node:os";',
    "",
    'const scratch = fs.mkdtempSync(tmpdir() + "/warpbook-report-");',
    'process.on("exit", () => fs.rmSync(scratch, { recursive: true, force: true }));',
    `const folder = scratch + "${"/work".repeat(depth + 1)}";`,
    "fs.mkdirSync(folder, { recursive: true });",
    "process.chdir(folder);",
  ].join("\n");
}

function inputCode(stdin: Buffer): string {
  return isUtf8(stdin)
    ? JSON.stringify(stdin.toString())
    : `Buffer.from("${stdin.toString("base64")}", "base64")`;
}

/** The last of these cells runs the program. A magic's line cannot hold input, or an argument with a line break. */
function runningCells(words: string[], args: string[], stdin: Buffer | undefined): string[] {
  if (!stdin?.length && !args.some((arg) => /[\r\n]/.test(arg)))
    return [`%%cuda --main ${joinWords(args.length > 0 ? [...words, "--", ...args] : words)}`];
  const given = [`args: ${JSON.stringify(args)}`, ...(stdin ? [`stdin: ${inputCode(stdin)}`] : [])];
  return [
    `%%cuda --program program ${joinWords(words)}`,
    `const run = await program.run({ ${given.join(", ")} });\nif (run.error) throw run.error;`,
  ];
}

function outputsOf({ notices, run }: RanProgram, move: (text: string) => string): IOutput[] {
  const streams = (["stdout", "stderr"] as const)
    .filter((name) => run[name] !== "")
    .map((name) => ({ output_type: "stream", name, text: move(run[name]) }));
  const asides = notices
    .map((text) => aside("notice", { "text/plain": move(text) }))
    .map((data) => ({ output_type: "display_data", data, metadata: data[metadataSymbol] }));
  const errors = run.error
    ? [{ output_type: "error", ...plainFailure(run.error.name, move(run.error.message)) }]
    : [];
  return [...streams, ...asides, ...errors] as IOutput[];
}

export function programReport(name: string, ran: RanProgram): WrittenReport {
  const move = relocator(Object.keys(ran.files), process.cwd());
  const files = Object.entries(ran.files).map(([path, text]) => [move(path), text.replace(STRING, move)]);
  const sources = [
    freshFolderCell(files.map(([path]) => path)) + (ran.checks ? "" : "\n%checks off"),
    ...files.map(([path, text]) => `%%writefile ${joinWords([path])}\n${text || "\n"}`),
    ...runningCells([...ran.sources, ...ran.options].map(move), ran.args.map(move), ran.stdin),
  ];
  const cells = sources.map((source, index): RanCell => {
    const isLast = index === sources.length - 1;
    const status = isLast && ran.run.error ? "error" : "ok";
    return { count: index + 1, source, status, outputs: isLast ? outputsOf(ran, move) : [] };
  });
  const redactor = new Redactor();
  return reportNotebook(name, cells, cells.length + 1, makeReport(cells, redactor, []), redactor);
}
