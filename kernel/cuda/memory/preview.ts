import { inspect } from "node:util";
import { formatContents, nameOf } from "../../ledger/index.ts";
import { awaitPending, explainUnwritten, sessionOf, unwrittenIn } from "../../runtime/index.ts";
import { formatBytes, formatCount, messageOf } from "../../support/format.ts";
import { countOf } from "../../support/shapes.ts";
import { download, nest, useOf } from "./convert.ts";
import type { ArrayRegion, TypeInfo } from "./dtypes.ts";
import { isComplex } from "./elements.ts";
import { subregion } from "./views.ts";

const MOST_ROWS = 6;
const MOST_COLUMNS = 10;

/** ``DeviceArray `y`: 1,000,000 × float32, 3.8 MiB``. */
export function headline(className: string, region: ArrayRegion): string {
  const { resource, layout, symbol } = region;
  const name = symbol ?? nameOf(resource);
  const isPart = symbol === undefined && layout !== resource.contents;
  const title = name === undefined ? className : `${className}${isPart ? ", a view of" : ""} \`${name}\``;
  const traits = resource.traits.map((trait) =>
    trait === "pitched" ? `pitch ${formatCount(layout.pitch)}` : trait,
  );
  const released = region.fate || !resource.alive ? ["released"] : [];
  return `${title}: ${[formatContents(layout), formatBytes(layout.byteLength), ...traits, ...released].join(", ")}`;
}

/** The fewest digits that give back the same value of a float narrower than a number. */
function formatNumber(value: number, { bytes, category }: TypeInfo): string {
  const isSingle = bytes === (category === "complex" ? 8 : 4) && category !== "integer";
  if (category === "half") return String(Number(value.toPrecision(5)));
  for (let digits = 1; isSingle && digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return String(short);
  }
  return String(value);
}

export function formatElement(value: unknown, type: TypeInfo): string {
  if (type.category === "complex" && isComplex(value)) {
    return `${formatNumber(value.re, type)}${value.im < 0 ? "" : "+"}${formatNumber(value.im, type)}i`;
  }
  if (typeof value === "number") return formatNumber(value, type);
  return typeof value === "object"
    ? inspect(value, { breakLength: Infinity, maxArrayLength: 8 })
    : String(value);
}

/** Its first values, a row of the last axis to a line. Showing them reports no fault and never throws. */
export function firstValues(region: ArrayRegion): string {
  return region.resource.ledger.quietly(
    () => formatCorner(region),
    (error) => `(its values cannot be read: ${messageOf(error).split("\n")[0]})`,
  );
}

function warnIfUnwritten(region: ArrayRegion): void {
  const { resource, offset, layout } = region;
  const { settings, warnings } = sessionOf(resource);
  if (!settings.checks) return;
  awaitPending(resource);
  const runs = unwrittenIn(resource, offset, offset + layout.extent);
  for (const warning of explainUnwritten(useOf(region, "shown"), runs)) warnings.add(warning, false);
}

function formatCorner(region: ArrayRegion): string {
  const { type, shape, length } = region.layout;
  if (length === 0) return "[]";
  const width = shape.at(-1) ?? 1;
  const rows = countOf(shape.slice(0, -1));
  const columns = Math.min(width, type.category === "struct" ? 3 : MOST_COLUMNS);
  warnIfUnwritten(region);
  const cells = Array.from({ length: Math.min(rows, MOST_ROWS) }, (_, row) => {
    const raw = download(subregion(region, row * width, row * width + columns));
    return (nest(type, [columns], raw) as unknown[]).map((value) => formatElement(value, type));
  });
  const widest = rows > 1 ? Math.max(...cells.flat().map((cell) => cell.length)) : 0;
  const lines = cells.map(
    (row) => `[${row.map((cell) => cell.padStart(widest)).join(", ")}${width > columns ? ", …" : ""}]`,
  );
  return [...lines, ...(rows > MOST_ROWS ? [`… ${formatCount(rows - MOST_ROWS)} more rows`] : [])].join("\n");
}
