// A cell's outputs as lines of text, without what two honest runs may disagree on.
import { stripVTControlCharacters } from "node:util";
import type { IOutput } from "@jupyterlab/nbformat";
import type { Json } from "../protocol/index.ts";
import { type CodeCell, notesOn, textOf } from "./notebook.ts";

const NUMBER = String.raw`(?:NaN|Infinity|-?nan|-?inf|\d[\d,]*(?:\.\d+)?(?:e[+-]?\d+)?)`;
const TIME_UNIT = "(?:[nµμum]?s|(?:milli|micro|nano)?sec(?:ond)?s?|min|[KMGT]i?B/s|[KMGT]?FLOP(?:S|/s))";

/** These list what is alive, and what nothing can reach is released only on a best effort. */
const LISTS_RESOURCES =
  /\.resources\(|\.trace\([^)]*\)\.calls|\bcuMemGetInfo\(|\bcuda\.(memoryInfo|why|lastShutdown|releasePlan)\(/;
const DRAWS_RESOURCES = /\.(memoryMap|timeline|trace)\(/;
/** How the text of those pictures begins, for a cell that draws one through a function of its own. */
const RESOURCE_PICTURE = /^(Driver calls|Timeline|Release plan|Last shutdown|.* used here\b)/;
const TIMING_COLUMN = /Ms$|^(ms|runs|simulated)$/;
const READS_TIME = /elapsedMs|medianMs|minMs|performance\.now|Date\.now|hrtime/;

interface Mask {
  pattern: RegExp;
  standIn: string;
  /** A bare number is taken for an address or a time only in a cell that asks for one. */
  onlyIfSource?: RegExp;
}

const MASKS: Mask[] = [
  { pattern: /\b0x[0-9a-f]{9,16}\b/gi, standIn: "<address>" },
  // A real driver's handles point into the host's heap, which can lie low.
  { pattern: /(?<=\bcu[A-Z]\w+.*)\b0x[0-9a-f]{6,8}\b/g, standIn: "<address>" },
  { pattern: /\b(0x[0-9a-f]{6,8}|\d{7,9}n)\b/g, standIn: "<address>", onlyIfSource: /\.driver\b|\.borrow\(/ },
  { pattern: /(?<=address\W{1,3})\d+n?/gi, standIn: "<address>" },
  {
    pattern: /\b(\d{10,20}n?|(?=[a-f]*\d)[0-9a-f]{10,16})\b/g,
    standIn: "<address>",
    onlyIfSource: /\.address\b|\.driver\b|\.borrow\(/,
  },
  { pattern: /\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?/g, standIn: "<time>" },
  // As bash's `time` prints it.
  { pattern: /\b\d+m\d+[.,]\d+s\b/g, standIn: "<time>" },
  { pattern: new RegExp(String.raw`(?<![\w.])${NUMBER} ?${TIME_UNIT}(?![\w/])`, "g"), standIn: "<time>" },
  { pattern: new RegExp(String.raw`(?<=(?:Ms|\bms|\bruns)"?: ?)${NUMBER}`, "g"), standIn: "<time>" },
  {
    pattern: /(?<![\w.])(NaN|\d+\.\d+(e[+-]?\d+)?|\d{12,}n?)\b/g,
    standIn: "<time>",
    onlyIfSource: READS_TIME,
  },
  // A GPU's results are checked on the simulator, which names itself and has its own memory and driver.
  { pattern: / \(simulated( device)?\)| · simulated device/g, standIn: "" },
  { pattern: /(?<=\bsimulated"?: ?)(true|false)/g, standIn: "<either>" },
  { pattern: /(?<=^ {2}(?:Global memory|CUDA driver) +)\d.*/g, standIn: "<machine>" },
  // A later release may have more options.
  { pattern: /(?<= has no option `[^`]*`; it has )\w+(, \w+)*/g, standIn: "<options>" },
  // Execution counts, and the numbers of unnamed resources, depend on what else the author ran.
  {
    pattern: /\b(array|block|handle|context|stream|event|module|texture|graph|pool) #\d+/gi,
    standIn: "$1 #<count>",
  },
  { pattern: /\b(cells? |cell: )\d+/g, standIn: "$1<count>" },
];

/** Advice that was added to outputs after a release. A notebook saved before has none, and must still agree. */
const ADVICE =
  /^(The points were sorted by | +(The mismatches (are|all|lie) |These differences are of rounding size|To see where it came from\b|To step through that thread\b))/;

/** Between its first line and its failures, a tuning has times, or the simulator's counts in their place. */
const TUNING_RESULTS = /^(Tuning of .*: [\d,]+ combinations?\b.*)[\s\S]*?(?=\nFailed:|$)/;

/** An analysis ends with its fault, of which the first line counts, as it does of one that is thrown. */
const ANALYSED_FAULT = /^(.*, analysed on the simulator\n[\s\S]*?\nKernelFault: .*)(\n {2}.*)*/;

/** Below its first line, an error's message names neighbours and holders, which depend on what is alive. */
function headline({ ename, evalue }: Json): string {
  const [first] = String(evalue).split("\n");
  const isOutOfMemory = /OUT_OF_MEMORY|out of memory/i.test(first);
  return `${ename}: ${isOutOfMemory ? first.replace(/\d[\d,.]* ([KMGT]i)?B\b/g, "<size>") : first}`;
}

function isPicture(output: IOutput): boolean {
  return "image/png" in ((output.data as Json | undefined) ?? {});
}

function errorIn(output: IOutput): Json | undefined {
  const { expected, failed } = notesOn(output);
  return output.output_type === "error" ? output : (expected ?? failed);
}

/** A `console.table` of benchmarks has their fields as columns. */
function withoutTimingColumns(text: string): string {
  let isTiming: boolean[] = [];
  return text.replace(/^│.*│$/gm, (row) => {
    const fields = row.split("│");
    if (fields[1].trim() !== "(index)")
      return fields.map((field, i) => (isTiming[i] ? " <time> " : field)).join("│");
    isTiming = fields.map((field) => TIMING_COLUMN.test(field.trim()));
    return row;
  });
}

/** How values wrap and how wide a table is depend on the digits of a time, which on the simulator is NaN. */
function withoutLayout(text: string): string {
  return text
    .replace(/(?<=[{[,])\n +|\n *(?=[}\]])/g, " ")
    .replace(/─+/g, "─")
    .replace(/ +│/g, " │");
}

export function onlyErrorsCount({ source }: CodeCell): boolean {
  return LISTS_RESOURCES.test(source);
}

/** Each stream is taken whole and first, because how they interleave with the rest is a matter of timing. */
export function comparableLines(cell: CodeCell): string[] {
  const kept = cell.outputs.filter((output) => {
    if (errorIn(output)) return true;
    return (
      !onlyErrorsCount(cell) &&
      !notesOn(output).aside &&
      !(isPicture(output) && (DRAWS_RESOURCES.test(cell.source) || RESOURCE_PICTURE.test(textOf(output))))
    );
  });
  const streams = ["stdout", "stderr"].map((name) =>
    kept
      .filter((output) => output.output_type === "stream" && output.name === name)
      .map(textOf)
      .join(""),
  );
  const others = kept
    .filter((output) => output.output_type !== "stream")
    .map((output) => {
      const error = errorIn(output);
      return error ? headline(error) : textOf(output);
    });

  const masks = MASKS.filter(({ onlyIfSource }) => onlyIfSource?.test(cell.source) ?? true);
  const showsTimes = READS_TIME.test(cell.source) || cell.source.includes(".benchmark(");
  return [...streams, ...others]
    .filter((text) => text !== "")
    .map((text) =>
      stripVTControlCharacters(text).trimEnd().replace(TUNING_RESULTS, "$1").replace(ANALYSED_FAULT, "$1"),
    )
    .flatMap((text) => (showsTimes ? withoutLayout(withoutTimingColumns(text)) : text).split("\n"))
    .filter((line) => !ADVICE.test(line))
    .map((line) =>
      masks.reduce((text, { pattern, standIn }) => text.replace(pattern, standIn), line.trimEnd()),
    );
}
