import { describe, formatContents, inPlace, type Ledger, type Resource } from "../../ledger/index.ts";
import type { BoundedVariable } from "../../ptx/index.ts";
import { alignUp, NULL_PAGE_BYTES, ORIGIN } from "../../ptx/index.ts";
import { formatBytes, formatCount, plural } from "../../support/format.ts";
import { danglingAt, hasEscaped } from "../memory/dangling.ts";
import { ALLOCATION_STEP } from "../memory/device.ts";
import type { Layout } from "../memory/layout.ts";
import { LoadedModule } from "../modules/loaded-module.ts";
import type { HeapReport } from "./heap-report.ts";
import { wordsFor } from "./host-code.ts";
import type { CheckedKernel, Pointer } from "./kernel.ts";
import { readOrigin } from "./origin.ts";
import { type Sources, sourceName } from "./source.ts";
import { isReachable } from "./table.ts";

/** The memory that an access was meant for. */
export interface Pointee {
  /** `dynamic` is shared memory that the launch sizes; `stray` is no memory at all; `host` is the host's ordinary memory. */
  kind: "array" | "variable" | "dynamic" | "heap" | "freed" | "null" | "released" | "stray" | "host";
  name?: string;
  /** `` `flow` (64 × float32, from cell 3) `` */
  label: string;
  /** Its start, in the terms in which the access's place is given, and its size. */
  start: bigint;
  bytes: number;
  elementBytes: number;
  resource?: Resource;
  /** The array that has a released one's address now. */
  successor?: Resource;
}

/** What is known of an access when its target is looked for. */
export interface FaultSite {
  kernel: CheckedKernel;
  launch: number;
  sources: Sources;
  file: string;
  line: number;
  /** The width of the access's elements, for want of anything better. */
  elementBytes: number;
}

const SPACE_NAMES: Record<BoundedVariable["space"], string> = {
  global: "__device__",
  const: "__constant__",
  shared: "__shared__",
  local: "local",
  param: "parameter",
  heap: "heap",
};

const UNNAMED: Record<BoundedVariable["space"], string> = {
  global: "a string or another constant",
  const: "a string or another constant",
  shared: "the block's shared memory",
  local: "a local array",
  param: "a parameter",
  heap: "a block from malloc",
};

/** An unknown pointer that is further than this from any array has nothing to do with it. */
const NEARBY_BYTES = 2 ** 20;

/** What C++ code allocates has no type, so its elements are taken to be as wide as the access. */
function elementBytesOf({ contents, origin }: Resource, accessed: number): number {
  return origin ? accessed : ((contents as Layout | undefined)?.type.bytes ?? 1);
}

function wholeArray(resource: Resource, accessed: number): Pointee {
  const label = describe(resource);
  const kind = resource.alive ? "array" : "released";
  const { name, address: start, bytes } = resource;
  return { kind, name, label, start, bytes, elementBytes: elementBytesOf(resource, accessed), resource };
}

function nullPointer(name: string | undefined, elementBytes: number): Pointee {
  const label = name ? `\`${name}\`, a null pointer` : "a null pointer";
  return { kind: "null", name, label, start: 0n, bytes: 0, elementBytes };
}

function pointeeBytes({ type }: Pointer): number | undefined {
  const bits = type.kind === "pointer" && type.element && (/\d+/.exec(type.element)?.[0] ?? 8);
  return bits ? Number(bits) / 8 : undefined;
}

/** What the host passed for one of a kernel's pointers. */
export function argumentPointee(
  { kernel, launch, elementBytes: accessed }: FaultSite,
  origin: number,
  start: bigint,
  end: bigint,
): Pointee {
  const { ledger } = kernel.module;
  const { pointer: index, matches, isArray } = readOrigin(origin);
  const declared = kernel.pointers[index];
  const pointer = {
    ...declared,
    name: kernel.entry.host?.argumentAt(launch, declared.parameter) ?? declared.name,
  };
  if (!isArray && start !== 0n && start === end) {
    const label = `\`${pointer.name}\`, which points to host memory`;
    return { kind: "host", name: pointer.name, label, start, bytes: 0, elementBytes: accessed };
  }
  if (!isArray) return nullPointer(pointer.name, pointeeBytes(pointer) ?? accessed);
  const resource = [...ledger.history.toArray(), ...ledger.live].findLast(matches);
  const bytes = Number(end - start);
  if (resource && bytes === 0 && resource.bytes > 0 && !resource.alive) return wholeArray(resource, accessed);
  // A pointer between two allocations that touch is given the bounds of both.
  if (resource && start < resource.address) return wholeArray(resource, accessed);

  ledger.session.refreshNames();
  const allocation = resource?.kind === "module" ? undefined : resource;
  const elementBytes =
    pointeeBytes(pointer) ?? (allocation ? elementBytesOf(allocation, accessed) : accessed);
  const name = allocation?.name ?? pointer.name;
  const dtype = (pointer.type.kind === "pointer" && pointer.type.element) || allocation?.contents?.dtype;
  const contents = dtype ? formatContents({ dtype, shape: [bytes / elementBytes] }) : formatBytes(bytes);
  let label = `\`${name}\` (${contents})`;
  if (allocation) {
    const whole = describe(allocation).replace(/^\w[^(]*#\d+/, `\`${name}\``);
    const first = Number(start - allocation.address) / elementBytes;
    label =
      bytes === allocation.bytes
        ? whole
        : `the subarray [${formatCount(first)}, ${formatCount(first + bytes / elementBytes)}) of ${whole}`;
  }
  return { kind: "array", name, label, start, bytes, elementBytes, resource: allocation };
}

/** A variable of the kernel's module, or memory that the kernel made itself. */
export function variablePointee(
  site: FaultSite,
  variable: BoundedVariable,
  start: bigint,
  bytes: number | undefined,
): Pointee {
  const { kernel, sources, file, line } = site;
  const { space, symbol, dynamic } = variable;
  const parameter =
    space === "param" ? kernel.entry.signature.parameters[Number(/\d+$/.exec(symbol)?.[0])] : undefined;
  const name =
    parameter?.name ??
    (symbol
      ? sourceName(symbol) || undefined
      : space === "local"
        ? sources.localArrayAt(file, line)
        : undefined);
  const declaration = name ? sources.declaration(name, file, line) : undefined;
  const elementBytes = declaration?.elementBytes ?? site.elementBytes;
  const count = Math.floor((bytes ?? 0) / elementBytes);
  const size =
    declaration?.elementBytes && count > 0
      ? `${formatCount(count)} × ${declaration.type}`
      : formatBytes(bytes ?? 0);
  const facts = [
    `${dynamic ? "extern " : ""}${SPACE_NAMES[space]}`,
    ...(bytes === undefined ? [] : [size]),
  ].join(", ");
  const label = name ? `\`${name}\` (${facts})` : `${UNNAMED[space]} (${size})`;
  const kind = dynamic ? "dynamic" : space === "heap" ? "heap" : "variable";
  return { kind, name, label, start, bytes: bytes ?? 0, elementBytes };
}

/** What a pointer of unknown origin most likely led to. */
export function addressPointee(ledger: Ledger, address: bigint, elementBytes: number): Pointee {
  if (address < NULL_PAGE_BYTES && address > -NULL_PAGE_BYTES) return nullPointer(undefined, elementBytes);
  const distance = ({ address: start, bytes }: Resource): number =>
    Math.max(Number(start - address), Number(address - start) - bytes + 1, 0);
  const live = [...ledger.live].filter(isReachable);
  const padded = (each: Resource): boolean =>
    each.address <= address && address < Number(each.address) + alignUp(each.bytes, ALLOCATION_STEP);
  const found = ledger.addresses.at(address);
  const holder = found?.alive ? found : (live.find(padded) ?? found);
  if (holder) return wholeArray(holder, elementBytes);
  // Overruns are far more common than underruns.
  const cost = (each: Resource): number => distance(each) * (each.address > address ? 16 : 1);
  const [nearest] = live.filter((each) => distance(each) <= NEARBY_BYTES).sort((a, b) => cost(a) - cost(b));
  if (nearest) return wholeArray(nearest, elementBytes);
  const label = `a pointer to 0x${BigInt.asUintN(64, address).toString(16)}, where there is no array`;
  return { kind: "stray", label, start: address, bytes: 0, elementBytes };
}

function freedBlock(start: bigint, elementBytes: number): Pointee {
  return { kind: "freed", label: "a block from malloc", start, bytes: 0, elementBytes };
}

/** What an address that a search refused was meant for. */
function refusedPointee({ kernel, elementBytes }: FaultSite, heap: HeapReport, address: bigint): Pointee {
  const { ledger } = kernel.module;
  const [now, earlier] = [ledger.addresses.at(address), danglingAt(ledger, address)];
  if (now?.alive && earlier && !hasEscaped(now))
    return { ...wholeArray(earlier, elementBytes), successor: now };
  if (now?.alive || !heap.covers(address)) return addressPointee(ledger, address, elementBytes);
  const label = "a pointer into the device heap, where no block is allocated";
  return { kind: "stray", label, start: address, bytes: 0, elementBytes };
}

/** The array or the variable that a search found to have these bounds. */
function loadedPointee(site: FaultSite, start: bigint, bytes: number): Pointee {
  const { kernel, elementBytes } = site;
  const { ledger } = kernel.module;
  const resource = ledger.addresses.at(start);
  if (resource?.address === start) {
    ledger.session.refreshNames();
    return { ...wholeArray(resource, elementBytes), kind: "array" };
  }
  const [variable] = [...ledger.modules].flatMap(
    (module) => (module instanceof LoadedModule && module.variableAt(Number(start))) || [],
  );
  if (variable) return variablePointee(site, variable, start, bytes);
  const label = `the memory that its pointer leads into (${formatBytes(bytes)})`;
  return { kind: "variable", label, start, bytes, elementBytes };
}

/** The target of a fault that the device recorded, and the address that its offsets count from. */
export function recordedPointee(
  site: FaultSite,
  heap: HeapReport,
  fault: { origin: number; start: bigint; end: bigint; offset: bigint },
): { target: Pointee; base: bigint } {
  const { origin, start, end, offset } = fault;
  const { kernel, elementBytes } = site;
  if (origin === ORIGIN.unknown) return { target: refusedPointee(site, heap, offset), base: 0n };
  if (origin === ORIGIN.freed) return { target: freedBlock(start, elementBytes), base: start };
  const variable: BoundedVariable | undefined =
    origin === ORIGIN.heap
      ? { space: "heap", symbol: "" }
      : kernel.entry.plan.variables[origin - ORIGIN.variable];
  // A pointer that is either null or an array's is tested as the array's.
  const address = start + offset;
  const isNull =
    (!variable || variable.space === "global" || variable.space === "heap") &&
    address >= 0n &&
    address < NULL_PAGE_BYTES;
  if ((isNull && (variable || start !== 0n)) || (origin === ORIGIN.heap && start === 0n))
    return { target: nullPointer(undefined, elementBytes), base: start };
  const bytes = Number(end - start);
  if (origin === ORIGIN.loaded) return { target: loadedPointee(site, start, bytes), base: start };
  const target = variable
    ? variablePointee(site, variable, start, bytes)
    : argumentPointee(site, origin, start, end);
  return { target, base: start };
}

/** `` `terrain` and 7 more arrays ``: what lies between two addresses, besides the target. Undefined if nothing does. */
export function neighbours(
  { module: { ledger }, entry }: CheckedKernel,
  target: Pointee,
  from: bigint,
  to: bigint,
): string | undefined {
  const end = target.start + BigInt(target.bytes);
  const hit = [...ledger.live]
    .filter((each) => isReachable(each) && each.address < to && each.address + BigInt(each.bytes) > from)
    .filter(
      (each) =>
        each !== target.resource ||
        (from < target.start && each.address < target.start) ||
        (to > end && each.address + BigInt(each.bytes) > end),
    )
    .sort((a, b) => Math.abs(Number(a.address - target.start)) - Math.abs(Number(b.address - target.start)));
  const [nearest] = hit;
  if (!nearest) return undefined;
  const name = nearest.name ? `\`${nearest.name}\`` : describe(nearest);
  const first = nearest === target.resource ? `the rest of ${nearest.name ? name : "that array"}` : name;
  return hit.length === 1 ? first : `${first} and ${plural(hit.length - 1, `more ${wordsFor(entry).array}`)}`;
}

/** When a released array went. */
export function releaseOf({ resource, successor }: Pointee): string {
  const fate = resource?.fate;
  const how = fate?.by ? ` by ${fate.by}` : fate ? inPlace(fate) : "";
  const why = fate?.cause === "unreachable" ? ", when no variable held it any more" : "";
  const taken = successor ? ` Its address now belongs to ${describe(successor)}.` : "";
  return `It was released${how}${why}, but a pointer to it was kept.${taken}`;
}
