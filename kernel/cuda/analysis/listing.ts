import { MAIN_FILE } from "../../compiler/index.ts";
import type { KernelFault } from "../../runtime/index.ts";
import { escapeMarkup, formatCount, plural } from "../../support/format.ts";
import { type MimeBundle, metadataSymbol } from "../../support/mime.ts";
import type { AccessCounts, LineAnalysis } from "./report.ts";
import { linesAround, sourceAt } from "./source.ts";

interface Cell {
  text: string;
  /** Whether it shows a cost that could be avoided. */
  costly: boolean;
}

interface Row {
  cells: Cell[];
  label: string;
  source: string;
}

/** The source of a kernel with its counts beside it, ready for text or HTML. */
export interface Listing {
  title: string;
  headings: string[];
  rows: Row[];
  faults: string;
}

const EMPTY: Cell = { text: "", costly: false };
/** A row that starts off a sector's edge costs a fifth more, which is not worth a mark. */
const WASTEFUL = 1.5;

const COLUMNS: Record<string, (counts: AccessCounts) => Cell> = {
  "global sectors / needed": ({ transactions, transactionsNeeded: needed }) => {
    if (needed === 0) return EMPTY;
    const ratio = transactions > needed ? ` (${Number((transactions / needed).toFixed(2))}×)` : "";
    return {
      text: `${formatCount(transactions)} / ${formatCount(needed)}${ratio}`,
      costly: transactions >= WASTEFUL * needed,
    };
  },
  "bank conflicts": ({ bankConflicts, sharedRequests }) =>
    among(bankConflicts, sharedRequests, (all) => `in ${plural(all, "request")}`),
  "divergent branches": ({ divergentBranches, branches }) =>
    among(divergentBranches, branches, (all) => `of ${formatCount(all)}`),
};

function among(bad: number, all: number, words: (all: number) => string): Cell {
  return all === 0 ? EMPTY : { text: bad === 0 ? "0" : `${formatCount(bad)} ${words(all)}`, costly: bad > 0 };
}

export function listingOf(
  kernel: string,
  files: Record<string, string>,
  lines: readonly LineAnalysis[],
  total: AccessCounts,
  fault: KernelFault | undefined,
): Listing {
  const columns = Object.entries(COLUMNS).filter(([, cell]) => cell(total) !== EMPTY);
  const row = (counts: AccessCounts | undefined, label: string, source: string): Row => ({
    cells: columns.map(([, cell]) => (counts ? cell(counts) : EMPTY)),
    label,
    source,
  });
  const rows: Row[] = [];
  for (const file of new Set(lines.map((line) => line.file))) {
    const counted = new Map(lines.filter((line) => line.file === file).map((line) => [line.line, line]));
    if (file) rows.push(row(undefined, "", `// ${file}`));
    let previous: number | undefined;
    for (const line of linesAround(files, file ?? MAIN_FILE, [...counted.keys()])) {
      if (previous && line > previous + 1) rows.push(row(undefined, "⋮", ""));
      const source = line === 0 ? "(no source line)" : (sourceAt(files, file ?? MAIN_FILE, line) ?? "");
      rows.push(row(counted.get(line), line === 0 ? "" : String(line), source.trimEnd()));
      previous = line;
    }
  }
  if (lines.length > 1) rows.push(row(total, "all", ""));
  return {
    title: `${kernel}, analysed on the simulator`,
    headings: columns.map(([heading]) => heading),
    rows,
    faults: fault ? `${fault.name}: ${fault.message}` : "No faults.",
  };
}

export function asText({ title, headings, rows, faults }: Listing): string {
  const table = [
    { cells: headings.map((heading) => `${heading}  `), label: "line", source: "" },
    ...rows.map((row) => ({
      ...row,
      cells: row.cells.map(({ text, costly }) => `${text} ${costly ? "!" : " "}`),
    })),
  ];
  const widest = (texts: string[]): number => Math.max(...texts.map(({ length }) => length));
  const widths = headings.map((_, column) => widest(table.map(({ cells }) => cells[column])));
  const labelWidth = widest(table.map(({ label }) => label));
  const body = table.map(({ cells, label, source }) =>
    `  ${cells.map((text, column) => text.padStart(widths[column])).join("  ")} ${label.padStart(labelWidth)} │ ${source}`.trimEnd(),
  );
  return [title, ...(rows.length > 0 ? body : []), faults].join("\n");
}

// Translucent and inherited colours, so that it reads on light and dark themes.
const NUMBER_STYLE = "text-align:right;white-space:nowrap;padding:1px 10px";
const COSTLY_STYLE = "font-weight:bold;background-color:rgba(230,159,0,0.3)";
const SOURCE_STYLE = "text-align:left;white-space:pre;font-family:monospace;padding:1px 10px";

function element(name: string, style: string, text: string): string {
  return `<${name} style="${style}">${escapeMarkup(text)}</${name}>`;
}

export function asHtml({ title, headings, rows, faults }: Listing, bundle: MimeBundle): string {
  const head = [...headings, "line", ""].map((heading) => element("th", NUMBER_STYLE, heading));
  const body = rows.map(({ cells, label, source }) => [
    ...cells.map(({ text, costly }) =>
      element("td", costly ? `${NUMBER_STYLE};${COSTLY_STYLE}` : NUMBER_STYLE, text),
    ),
    element("td", `${NUMBER_STYLE};color:gray`, label),
    element("td", SOURCE_STYLE, source),
  ]);
  const table = [head, ...body].map((cells) => `<tr>${cells.join("")}</tr>`).join("");
  // An HTML entry hides a PNG beside it, so the picture goes inside.
  const { width } = (bundle[metadataSymbol]?.["image/png"] ?? {}) as { width?: number };
  return [
    element("p", "font-weight:bold", title),
    rows.length > 0 ? `<table style="margin-left:0">${table}</table>` : "",
    element("pre", "margin:8px 0", faults),
    `<img width="${width}" alt="${escapeMarkup(bundle["text/plain"])}" src="data:image/png;base64,${bundle["image/png"]}">`,
  ].join("\n");
}
