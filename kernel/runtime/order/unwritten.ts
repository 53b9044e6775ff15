// Results with parts that nothing wrote. The simulator knows each byte. A GPU's ledger knows arrays that no work has
// used, and those whose every launch was analysed first.
import { inPlace, type Queue, type Resource } from "../../ledger/index.ts";
import { formatBytes, formatCount, plural } from "../../support/format.ts";
import type { Explanation } from "../checks/explanation.ts";
import { WORDS } from "../checks/host-code.ts";
import { scalarBytes } from "../checks/source.ts";
import { sessionOf } from "../session/session-of.ts";
import { type CallSite, endOf, type Operation, type Span } from "./operation.ts";
import { faultOf, formatExtent, locateByte, nameOfOperation, whereIs, wordsOf } from "./words.ts";

/** Parts of an allocation, in order. */
type Runs = [start: number, bytes: number][];

/** In memory of an unknown type, a shorter run may be a struct's padding. */
const LEAST_UNTYPED = 64;

const foreseen = new WeakMap<Resource, { uses: number; runs: Runs }>();

/** The parts of an allocation, from `start` up to `end`, that are known never to have been written. */
export function unwrittenIn(resource: Resource, start = 0, end = resource.bytes): Runs {
  const { kind, traits, ledger, address, uses, exposed, origin, bytes } = resource;
  if (kind !== "device" || !resource.alive || traits.includes("managed") || bytes === 0) return [];
  const { analysis } = ledger.driver;
  if (analysis)
    return analysis
      .uninitializedBytes(address + BigInt(start), end - start)
      .map(([at, length]) => [start + at, length]);
  if (exposed || origin) return [];
  const known = foreseen.get(resource);
  const runs: Runs = uses === 0 ? [[0, bytes]] : known?.uses === uses ? known.runs : [];
  return runs
    .map(([at, length]): Runs[0] => [Math.max(at, start), Math.min(at + length, end) - Math.max(at, start)])
    .filter(([, length]) => length > 0);
}

/** Says what the next work that uses an array will leave unwritten. */
export function foresee(resource: Resource, runs: Runs): void {
  foreseen.set(resource, { uses: resource.uses + 1, runs });
}

/** The elements of a span, counted flat, that lie wholly in `runs`. */
function elementsIn(span: Span, runs: Runs, size: number): Runs {
  const { start, rowBytes, rows, pitch } = span;
  return runs.flatMap(([at, bytes]) => {
    const parts: Runs = [];
    const lastRow = Math.min(rows - 1, Math.floor((at + bytes - 1 - start) / pitch));
    for (let row = Math.max(0, Math.floor((at - start) / pitch)); row <= lastRow; row++) {
      const from = Math.ceil(Math.max(0, at - start - row * pitch) / size);
      const to = Math.floor(Math.min(rowBytes, at + bytes - start - row * pitch) / size);
      if (to > from) parts.push([row * Math.floor(rowBytes / size) + from, to - from]);
    }
    return parts;
  });
}

/** The lengths, fastest axis first, of the corner that was written, if that is all that was. */
function writtenCorner(shape: readonly number[], missing: Runs, count: number): number[] | undefined {
  let stride = 1;
  const corner = shape.toReversed().map((length) => {
    const step = stride;
    stride *= length;
    const gap = missing.find(([at, run]) => Math.ceil(at / step) * step < Math.min(at + run, stride));
    return gap ? Math.ceil(gap[0] / step) : length;
  });
  return corner.reduce((all, length) => all * length, 1) === stride - count ? corner : undefined;
}

/** Whether a launch has a thread for each element of the corner, and one more block would have covered the rest. */
function isRoundedDown(
  { geometry: { grid, block } }: Operation,
  shape: readonly number[],
  corner: number[],
): boolean {
  const lengths = shape.toReversed();
  return (["x", "y", "z"] as const).every((axis, at) => {
    const [threads, length = 1] = [grid[axis] * block[axis], lengths[at]];
    return (corner[at] ?? 1) === Math.min(threads, length) && length - threads < block[axis];
  });
}

function pointeeBytes(launch: Operation | undefined, resource: Resource): number | undefined {
  const offset = launch?.arguments.find((each) => each.resource === resource)?.offset;
  const parameter = launch?.kernel?.entry.signature.parameters.find((each) => each.offset === offset);
  const [, pointee] = /^([\w ]+?) ?\*$/.exec(parameter?.declared ?? "") ?? [];
  return pointee === undefined ? undefined : scalarBytes(pointee);
}

/** How the memory was used. `shape` and `size` are those of its elements, where they are known. */
export interface Use {
  span: Span;
  shape?: readonly number[];
  size?: number;
  /** `downloaded`, `shown`; absent for an analysis, which warns only of a grid that was rounded down. */
  verb?: string;
  site?: CallSite;
  /** Whether it is one element, which `verb` names. */
  element?: boolean;
}

export function explainUnwritten(use: Use, runs: Runs): Explanation[] {
  const { span, verb, site } = use;
  const { resource } = span;
  const { order, execution } = sessionOf(resource);
  const [writer, ...earlier] = runs.length > 0 ? order.history.writersOf(resource) : [];
  const typed = use.size ?? pointeeBytes(writer, resource);
  const [size, noun] = typed ? [typed, "element"] : [1, "byte"];
  const total = span.rows * Math.floor(span.rowBytes / size);
  const missing = elementsIn(span, runs, size);
  const count = missing.reduce((sum, [, length]) => sum + length, 0);
  const mayBePadding = !typed && count < total && missing.every(([, length]) => length < LEAST_UNTYPED);
  if (count === 0 || mayBePadding || order.mayRaceOn(resource)) return [];

  const shape = use.shape ?? [total];
  const corner = writtenCorner(shape, missing, count);
  const launch =
    writer?.kernel && earlier.every((each) => each.kernel === writer.kernel) ? writer : undefined;
  const flat = writtenCorner([total], missing, count);
  const roundedDown =
    launch !== undefined &&
    ((corner !== undefined && isRoundedDown(launch, shape, corner)) ||
      (flat !== undefined && isRoundedDown(launch, [total], flat)));
  if (!verb && !roundedDown) return [];

  const { label, name } = locateByte(resource, 0);
  const [[first]] = missing;
  const [lastStart, lastLength] = missing[missing.length - 1];
  const where = site?.at ?? inPlace({ cell: execution.count, line: execution.cursor.line });
  const all = use.element ? "that element" : `any of its ${plural(total, noun)}`;
  const amount = count === total ? all : `${formatCount(count)} of ${plural(total, noun)}`;
  const places =
    corner && corner.length > 1
      ? `Only the first ${corner.toReversed().map(formatCount).join(" × ")} were written.`
      : `The first is ${noun} ${formatCount(first)}, and the last is ${formatCount(lastStart + lastLength - 1)}.`;
  const words = site ? WORDS.cpp : WORDS.typescript;
  return [
    {
      fault: faultOf(
        "unwritten",
        writer ? nameOfOperation(writer) : "host",
        writer?.line ?? execution.cursor.line,
        {
          access: "read",
          array: name,
          index: first,
          count,
        },
      ),
      launch: writer?.kernel ? writer.launch : 0,
      position: Number.MAX_SAFE_INTEGER,
      warning: true,
      headline: verb
        ? `${label} was ${verb}${where}, but nothing had written ${amount}`
        : `${nameOfOperation(writer)} left ${amount} of ${label} unwritten`,
      evidence: [
        ...(site?.quote ?? []),
        ...(count < total ? [places] : []),
        ...(writer ? [lastWrite(writer, resource)] : []),
      ],
      advice: [
        "On a GPU they hold whatever was there before.",
        ...(roundedDown
          ? [`The grid was rounded down: ${wordsOf(writer).roundUp}.`]
          : writer
            ? []
            : [`${words.allocate} leaves memory as it finds it.`]),
      ],
    },
  ];
}

/** What the latest operation that could write an array did. */
function lastWrite(writer: Operation, resource: Resource): string {
  const { kernel, geometry, kind } = writer;
  if (kernel) {
    const { grid, block } = geometry;
    const blocks = `${formatExtent(grid)} ${grid.count === 1 ? "block" : "blocks"} of ${formatExtent(block)}`;
    return `${nameOfOperation(writer)}, launched${whereIs(writer)}${whereIs(writer) ? "," : " last,"} had ${formatExtent(grid, block)} threads: ${blocks}.`;
  }
  const span = writer.spans.find((each) => each.writes && each.resource === resource) as Span;
  return `The ${kind}${whereIs(writer)} wrote ${formatBytes(span.rows * span.rowBytes)} of its ${formatBytes(resource.bytes)}.`;
}

/** Call before memory is copied for the program's use, and call what this gives once the copy is queued. */
export function checkWritten(use: Use): (queue?: Queue) => void {
  const { span } = use;
  const { resource } = span;
  const { order, settings } = sessionOf(resource);
  if (!settings.checks) return () => {};
  const look = (): Runs => unwrittenIn(resource, span.start, endOf(span));
  // On a GPU, the copy itself is a use after which nothing is known.
  const known = resource.ledger.driver.analysis ? undefined : look();
  const judge = (): void => {
    const runs = known ?? look();
    if (runs.length > 0) order.addCheck(() => explainUnwritten(use, runs));
  };
  return (queue) => {
    if (queue?.capture) return;
    if (queue?.busy && !known) queue.afterwards(judge);
    else judge();
  };
}
