import type { Access, Finding, Place, ThreadAt } from "../../driver/index.ts";
import { formatCount, plural } from "../../support/format.ts";
import { type Explanation, formatIndex, VERBS } from "./explanation.ts";
import type { Fault } from "./fault.ts";
import type { Words } from "./host-code.ts";
import { wordsFor } from "./host-code.ts";
import type { CheckedKernel } from "./kernel.ts";
import {
  addressPointee,
  argumentPointee,
  type FaultSite,
  type Pointee,
  variablePointee,
} from "./pointees.ts";
import { Sources } from "./source.ts";

function who({ thread, block }: ThreadAt): string {
  return `thread ${formatIndex([...thread])} of block ${formatIndex([...block])}`;
}

/** The array that holds a place, as the launch knew it, and the element. */
function locate(site: FaultSite, place: Place, parameters: Uint8Array): { target: Pointee; index: number } {
  const { kernel } = site;
  const address = place.space === "shared" ? BigInt(place.offset) : place.address;
  const argument = kernel
    .boundsIn(parameters)
    .find(({ start, end, origin }) => origin > 255 && start <= address && address < end);
  let target: Pointee;
  if (place.space === "shared")
    target = variablePointee(site, { space: "shared", symbol: place.variable }, 0n, undefined);
  else if (argument) target = argumentPointee(site, argument.origin, argument.start, argument.end);
  else target = moduleVariable(site, address) ?? addressPointee(kernel.module.ledger, address, place.bytes);
  return { target, index: Math.floor(Number(address - target.start) / target.elementBytes) };
}

function moduleVariable(site: FaultSite, address: bigint): Pointee | undefined {
  const { module, entry } = site.kernel;
  for (const { symbol } of module.alive ? entry.variables : []) {
    const [start, bytes] = module.ledger.call(module, "cuModuleGetGlobal", module.handle, symbol);
    if (start <= address && address < start + BigInt(bytes))
      return variablePointee(site, { space: "global", symbol }, start, bytes);
  }
  return undefined;
}

function unwrittenAdvice(
  { space }: Place,
  { resource, start, elementBytes }: Pointee,
  index: number,
  words: Words,
): string {
  if (space === "shared")
    return "Shared memory starts with leftovers: write it, and __syncthreads(), before reading.";
  const { pitch = 0, rowBytes = 0 } = resource?.contents ?? {};
  const offset = Number(start - (resource?.address ?? start)) + index * elementBytes;
  return pitch > rowBytes && offset % pitch >= rowBytes
    ? `That is in the padding after row ${formatCount(Math.floor(offset / pitch))}: rows are ${formatCount(pitch)} bytes apart, so index with ${words.pitch}.`
    : words.unwritten;
}

function raceAdvice(earlier: Access, later: Access, { space }: Place): string {
  if (String(earlier.block) !== String(later.block)) {
    return "Blocks cannot wait for each other: use an atomic, write to a second array, or split the work into two launches.";
  }
  if (earlier.access !== "read" && later.access !== "read")
    return "Give each thread its own element, or use an atomic.";
  const remedy =
    space === "shared"
      ? "Is a __syncthreads() missing between the two?"
      : "Write to a second array, or put a __syncthreads() between the two.";
  return `${remedy} For an update of one value by many threads, use an atomic.`;
}

/** Explains what the simulator's analysis found. */
export function explainFinding(finding: Finding, kernel: CheckedKernel, position: number): Explanation {
  const { signature, files, cell } = kernel.entry;
  const { at, count, parameters } = finding;
  const sources = new Sources(files, cell);
  const header = sources.header(at.file);
  const fault: Fault = {
    kind: finding.kind,
    kernel: signature.name,
    line: at.line,
    ...(header && { file: header }),
    thread: [...at.thread],
    block: [...at.block],
    count,
  };
  const common = { launch: kernel.launchOf(parameters), position };
  const quote = sources.quote(at.file, at.line);
  if (finding.kind === "barrier") {
    return {
      ...common,
      fault,
      headline: `${signature.name} has a barrier that not all of its threads reach`,
      evidence: [quote, ...finding.message.split("\n").map((line) => line.trim())],
      advice: ["On a GPU this hangs, or lets threads through too early."],
    };
  }
  const { place } = finding;
  const words = wordsFor(kernel.entry);
  const { target, index } = locate(
    { kernel, launch: common.launch, sources, ...at, elementBytes: place.bytes },
    place,
    parameters,
  );
  const known = target.kind !== "stray";
  const label = known ? target.label : "memory from malloc";
  const element = known ? ` element ${formatIndex([index, 0, 0])}` : " it";
  Object.assign(fault, { access: finding.at.access, array: target.name, index: known ? index : undefined });
  if (finding.kind === "uninitialized") {
    return {
      ...common,
      fault,
      headline: `${signature.name} read ${label} where nothing had been written`,
      evidence: [quote, `${plural(count, "read")}; the first is by ${who(at)}, of${element}.`],
      advice: [unwrittenAdvice(place, target, index, words)],
    };
  }
  const { earlier } = finding;
  const did = (access: Access): string =>
    access.access === "atomic" ? "atomically updated" : VERBS[access.access];
  fault.other = {
    line: earlier.line,
    access: earlier.access,
    thread: [...earlier.thread],
    block: [...earlier.block],
  };
  return {
    ...common,
    fault,
    headline: `${signature.name} has a race on ${label}`,
    evidence: [
      ...new Set([sources.quote(earlier.file, earlier.line), quote]),
      `${plural(count, "time")}; first, ${who(earlier)} ${did(earlier)}${element} at line ${earlier.line}, and ${who(at)} ${did(finding.at)} it at line ${at.line}.`,
    ],
    advice: [
      "Nothing orders the two, so on a GPU the result depends on timing.",
      raceAdvice(earlier, finding.at, place),
      ...(place.space === "shared"
        ? []
        : [`If either order will do, make the pointer volatile, or ${words.uncheck}.`]),
    ],
  };
}
