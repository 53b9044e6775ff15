import { inspect } from "node:util";
import {
  demangle,
  type ListedFunction,
  type ListedInstruction,
  listPtx,
  MAIN_FILE,
  MachineCode,
  plainPtxOf,
  type Signature,
} from "../../compiler/index.ts";
import { dotted, printable, shorten } from "../../pictures/index.ts";
import { type ObjectCode, session, targetOf } from "../../runtime/index.ts";
import { escapeMarkup, formatBytes, formatCount, plural } from "../../support/format.ts";
import { groupBy } from "../../support/lists.ts";
import { type Displayable, displaySymbol, type MimeBundle } from "../../support/mime.ts";
import { oneOf } from "../../support/validate.ts";
import { SetupError } from "../../toolchain/index.ts";

/** PTX is the compiler's portable code, and SASS the machine code that a GPU runs. */
export type ListingForm = "ptx" | "sass";

interface Facts {
  title: string;
  functions: ListedFunction[];
  files: Record<string, string>;
  registers: number | undefined;
  localBytes: number | undefined;
  spills: number | undefined;
}

const MOST_SHOWN_ROWS = 1000;
const MOST_REPORTED_KERNELS = 50;
const MOST_SPILLING_LINES = 8;
/** Longer instructions push their source line to the right. */
const WIDEST_COLUMN = 56;
const LONGEST_SOURCE = 100;

function placeOf({ file, line }: ListedInstruction): string {
  return line === 0
    ? ""
    : file === MAIN_FILE
      ? String(line)
      : `${printable(file.replace(/.*\//, ""))}:${line}`;
}

function isLabel({ text }: ListedInstruction): boolean {
  return text.endsWith(":");
}

/** `32 registers · 464 B of local memory · 227 spill instructions`. */
function usageWords({
  registers,
  localBytes,
  spills,
}: Pick<Facts, "registers" | "localBytes" | "spills">): string {
  return dotted(
    registers !== undefined && plural(registers, "register"),
    Boolean(localBytes) && `${formatBytes(localBytes as number)} of local memory`,
    spills !== undefined && (spills === 0 ? "no spills" : plural(spills, "spill instruction")),
  );
}

function spillingLines({ functions }: Facts): string[] {
  const spills = functions.flatMap(({ instructions }) => instructions.filter(({ spill }) => spill));
  const lines = [...groupBy(spills, placeOf)].sort(([, a], [, b]) => b.length - a.length);
  const shown = lines
    .slice(0, MOST_SPILLING_LINES)
    .map(([place, { length }]) => `${formatCount(length)} at ${place ? `line ${place}` : "no line"}`);
  return shown.length > 0
    ? [`Spills, marked !: ${shown.join(", ")}${lines.length > shown.length ? ", …" : "."}`]
    : [];
}

/** A source line stands beside the first of each run of its instructions. */
function rowsOf({ functions, files }: Facts): string[] {
  const sources = new Map(Object.entries(files).map(([file, text]) => [file, text.split("\n")]));
  const left = (one: ListedInstruction): string => {
    if (isLabel(one)) return one.text;
    const offset =
      one.offset === undefined ? "" : `${one.offset.toString(16).padStart(4, "0")} ${one.spill ? "!" : " "}`;
    return `  ${offset}${offset && " "}${one.text}`;
  };
  const all = functions.flatMap(({ instructions }) => instructions);
  const widest = (text: (one: ListedInstruction) => string): number =>
    all.reduce((most, one) => Math.max(most, text(one).length), 0);
  const [width, placeWidth] = [Math.min(widest(left), WIDEST_COLUMN), widest(placeOf)];
  return functions.flatMap(({ symbol, instructions }, index) => {
    let previous = "";
    const rows = instructions.map((one) => {
      if (placeWidth === 0) return left(one);
      const isNew = one.line > 0 && placeOf(one) !== previous;
      if (!isLabel(one)) previous = placeOf(one);
      const source = isNew ? (sources.get(one.file)?.[one.line - 1]?.trim() ?? "") : "";
      const place = (isNew ? previous : "").padStart(placeWidth);
      return `${left(one).padEnd(width)}  ${place} │ ${printable(shorten(source, LONGEST_SOURCE))}`.trimEnd();
    });
    return ["", ...(index > 0 ? [`${demangle(symbol).name}:`] : []), ...rows];
  });
}

/** A kernel's instructions, without checks, beside the source lines that they came from. */
export class Listing implements Displayable {
  /** The kernel's instructions and labels, and then those of each function that it calls. */
  readonly functions: readonly ListedFunction[];
  /** Per thread. These three are undefined where there is no assembler to ask. */
  readonly registers: number | undefined;
  /** Per thread: local arrays and spilled registers. */
  readonly localBytes: number | undefined;
  /** How many machine instructions save a register in local memory, or load one back. */
  readonly spills: number | undefined;
  readonly #facts: Facts;

  /** @internal */
  constructor(facts: Facts) {
    this.functions = facts.functions;
    this.registers = facts.registers;
    this.localBytes = facts.localBytes;
    this.spills = facts.spills;
    this.#facts = facts;
  }

  /** All of it. A cell shows the first 1,000 rows. */
  toString(): string {
    return this.#text(Number.POSITIVE_INFINITY);
  }

  [inspect.custom](): string {
    return this.#text(MOST_SHOWN_ROWS);
  }

  /** A front end wraps plain text, which would mix the source into the instructions. */
  [displaySymbol](): MimeBundle {
    const text = this.#text(MOST_SHOWN_ROWS);
    return {
      "text/plain": text,
      "text/html": `<pre style="margin:0;overflow-x:auto;white-space:pre">${escapeMarkup(text)}</pre>`,
    };
  }

  #text(most: number): string {
    const facts = this.#facts;
    const rows = rowsOf(facts);
    const count = facts.functions.flatMap(({ instructions }) =>
      instructions.filter((one) => !isLabel(one)),
    ).length;
    const rest =
      rows.length > most
        ? [`… and ${plural(rows.length - most, "more row")}. String(listing) has them all.`]
        : [];
    const head = `${facts.title}: ${dotted(plural(count, "instruction"), usageWords(facts))}`;
    return [head, ...spillingLines(facts), ...rows.slice(0, most), ...rest].join("\n");
  }
}

/** The code for the current device, or for the GPU that the simulator stands for. */
function formsOf(code: ObjectCode): { ptx: string; machine: MachineCode | undefined } {
  const device = session.device();
  const [image, target] = [code.imageFor(device), targetOf(device)];
  const ptx = plainPtxOf(image);
  if (ptx) return { ptx, machine: MachineCode.ofPtx(ptx, target, code.origin?.source) };
  return { ptx, machine: image.cubin && new MachineCode(image.cubin, target) };
}

function usageOf(
  machine: MachineCode | undefined,
  functions: ListedFunction[],
): Pick<Facts, "registers" | "localBytes" | "spills"> {
  const symbols = functions.map(({ symbol }) => symbol);
  const { registers, localBytes } = machine?.usageOf(symbols[0]) ?? {};
  return { registers, localBytes, spills: machine?.spillsOf(symbols[0], symbols) };
}

export function listingOf(code: ObjectCode, { name, symbol }: Signature, form: ListingForm): Listing {
  oneOf(form, "A listing's form", ["ptx", "sass"]);
  const { files } = code.compilation;
  const { ptx, machine } = formsOf(code);
  if (form === "ptx" && !ptx)
    throw new TypeError(`${name} came from a cubin, which has no PTX\n  Use listing("sass").`);
  if (form === "sass" && !machine) {
    throw new SetupError(
      `There is no machine code to list for ${name}: nvJitLink is missing, or too old for its PTX or this device\n  \`warpbook doctor\` says which compiler is in use. listing("ptx") needs none.`,
    );
  }
  const functions = machine && form === "sass" ? machine.list(symbol) : listPtx(ptx, symbol);
  const label = code.origin?.label ? ` with ${printable(code.origin.label)}` : "";
  const title = `${name}${label}, ${form === "ptx" ? "PTX" : "machine code"}${machine ? ` for sm_${machine.capability}` : ""}`;
  return new Listing({ title, functions, files, ...usageOf(machine, functions) });
}

/** What `-Xptxas -v` asks for: a line for each kernel. */
export function usageNotice(code: ObjectCode, sharedBytesOf: (symbol: string) => number): string {
  const { kernels } = code.compilation;
  const { ptx, machine } = formsOf(code);
  const lines = kernels.slice(0, MOST_REPORTED_KERNELS).map(({ name, symbol }) => {
    const shared = sharedBytesOf(symbol);
    const usage = usageWords(usageOf(machine, listPtx(ptx, symbol)));
    return `${name}: ${dotted(usage, `${formatBytes(shared)} of shared memory`)}`;
  });
  return [
    ...lines,
    'A kernel\'s listing("sass") has its registers and spills, with its machine code by source line.',
  ].join("\n");
}
