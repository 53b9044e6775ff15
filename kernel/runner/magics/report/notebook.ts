// The notebook that `%report FILE` writes.
import type { IOutput } from "@jupyterlab/nbformat";
import type { Report } from "../../../notebook/index.ts";
import { KERNELSPEC } from "../../../support/kernelspec.ts";
import { CPP_FILE, SCRIPT_FILE } from "../../../support/languages.ts";
import { metadataSymbol } from "../../../support/mime.ts";
import { INTERRUPTED_TAG, REPORT_MIME } from "../../../support/report.ts";
import type { RanCell } from "../../messages.ts";
import { reportBundle } from "./markdown.ts";
import type { Redactor } from "./privacy.ts";

/** These name a device or a file of the reporter's, and would win over the `--device` of a replay. */
const LOCAL_DEVICE = /^([ \t]*)(%device[ \t]+["'`]?(?:auto|gpu|sim:.*[./]).*)/gim;
/** A replay must not write over the report. */
const WRITES_REPORT = /^([ \t]*%report)[ \t]+\S.*/gm;

export interface WrittenReport {
  text: string;
  /** The execution counts of the cells whose source had something private taken out. */
  redacted: number[];
}

/** The start of a cell whose text is in no language of ours. */
const TEXT_CELL = /^(?:\s*(?:\/\/|%%time\b|%%expect\b).*\n)*\s*%%(bash|writefile)\b(.*)/;

/** In a script or in data, a private value need not be in quotes. */
function redact(source: string, redactor: Redactor): string {
  const [, magic, args] = TEXT_CELL.exec(source) ?? [];
  const isCode = !magic || (magic === "writefile" && (CPP_FILE.test(args) || SCRIPT_FILE.test(args)));
  return isCode ? redactor.source(source) : redactor.text(source);
}

function replayable(source: string): string {
  if (TEXT_CELL.test(source)) return source;
  return source.replace(LOCAL_DEVICE, "$1// $2").replace(WRITES_REPORT, "$1");
}

function errorOf({ outputs }: RanCell): IOutput | undefined {
  return outputs.findLast(({ output_type }) => output_type === "error");
}

/** A cell that failed on a line that is changed would not fail again. */
function cannotReplay(cell: RanCell): boolean {
  const traceback = String(errorOf(cell)?.traceback);
  const lines = cell.source.split(/\r?\n/).filter((line) => replayable(line) !== line);
  return lines.some((line) => traceback.includes(`│ ${line.trim()}`));
}

function tagsOf(cell: RanCell): string[] {
  if (cell.interrupted) return ["skip-execution", INTERRUPTED_TAG];
  if (cannotReplay(cell)) return ["skip-execution"];
  return cell.status === "error" ? ["raises-exception"] : [];
}

function codeCell(source: string, count: number | null, outputs: IOutput[], tags: string[] = []): object {
  const metadata = tags.length > 0 ? { tags } : {};
  return { cell_type: "code", execution_count: count, metadata, outputs, source };
}

function introduction(name: string): object {
  const source = [
    "# Bug report",
    "These are the cells as they ran, in that order. The last one shows the device, the versions and the ledger.",
    "To see whether the results and errors come back under the limits of the reporter's device, without a GPU:",
    `\`\`\`sh\nwarpbook run ${name} --check --device sim:${name}\n\`\`\``,
  ].join("\n\n");
  return { cell_type: "markdown", metadata: {}, source };
}

/** `count` is that of the running cell, whose lines above `%report` should be the last of `ran`. */
export function reportNotebook(
  name: string,
  ran: RanCell[],
  count: number,
  report: Report,
  redactor: Redactor,
): WrittenReport {
  const redacted: number[] = [];
  const stored = ran.map((cell) => {
    const source = cannotReplay(cell) ? cell.source : replayable(cell.source);
    const safe = redact(source, redactor);
    if (safe !== source) redacted.push(cell.count);
    const outputs = cell.outputs
      .filter(({ data }) => !(REPORT_MIME in Object(data)))
      .map((output) => redactor.output(output));
    // Without a count, `run --check` knows that there is nothing to compare.
    return codeCell(safe, cell.outputsDropped ? null : cell.count, outputs, tagsOf(cell));
  });
  const data = reportBundle(report);
  const shown = { output_type: "display_data", data, metadata: data[metadataSymbol] } as IOutput;
  const quoted = /^[\w.-]+$/.test(name) ? name : JSON.stringify(name);
  const cells = [introduction(redactor.text(quoted)), ...stored, codeCell("%report", count, [shown])];
  const notebook = {
    cells: cells.map((cell, index) => ({ id: `cell-${index}`, ...cell })),
    metadata: { kernelspec: KERNELSPEC, language_info: { name: KERNELSPEC.language }, warpbook: { report } },
    nbformat: 4,
    nbformat_minor: 5,
  };
  return { text: `${JSON.stringify(notebook, null, 1)}\n`, redacted };
}
