import { CU, type DriverCalls, type HostMemory, type Memcpy2D, type Memcpy3D } from "../driver/index.ts";
import type { CallName, Queue, Resource, WorkKind } from "../ledger/index.ts";
import { noteDownload, refuseDuringCapture, session } from "../runtime/index.ts";
import { checkOptions, wholeNumber } from "../support/validate.ts";
import {
  contextAt,
  deviceRange,
  handleOf,
  hostRange,
  invalidValue,
  pointer,
  streamAt,
  uint,
} from "./lookup.ts";

/** Checks the arguments of one copy or memset, and gathers the memory that it uses. */
class Operands {
  readonly call: string;
  readonly used: Resource[] = [];
  /** One side is an ordinary typed array, so the driver may hold the thread. */
  ordinary = false;
  bytes = 0;

  constructor(call: string) {
    this.call = call;
  }

  size(value: unknown, name: string = "bytes"): number {
    return wholeNumber(value, `${name}, in ${this.call},`);
  }

  device(value: unknown, bytes: unknown): bigint {
    const address = pointer(value, `The device address given to ${this.call}`);
    this.#note(deviceRange(this.call, address, this.size(bytes)), bytes);
    return address;
  }

  host(value: unknown, bytes: unknown): HostMemory {
    const { memory, resource } = hostRange(this.call, value, this.size(bytes));
    this.ordinary ||= !resource;
    this.#note(resource, bytes);
    return memory;
  }

  #note(resource: Resource | undefined, bytes: unknown): void {
    if (resource) this.used.push(resource);
    this.bytes = this.size(bytes);
  }
}

/** The arguments before the stream, as the driver takes them. The target comes first. */
type Read = (operands: Operands, ...args: unknown[]) => unknown[];

const upload: Read = (o, to, from, bytes) => [o.device(to, bytes), o.host(from, bytes), o.size(bytes)];
const download: Read = (o, to, from, bytes) => [o.host(to, bytes), o.device(from, bytes), o.size(bytes)];
const across: Read = (o, to, from, bytes) => [o.device(to, bytes), o.device(from, bytes), o.size(bytes)];
const peer: Read = (o, to, toContext, from, fromContext, bytes) => [
  o.device(to, bytes),
  contextAt(o.call, toContext).handle,
  o.device(from, bytes),
  contextAt(o.call, fromContext).handle,
  o.size(bytes),
];

function word(value: unknown, unit: number): number {
  return wholeNumber(value, "value", 0, 256 ** unit - 1);
}

function memset(unit: number): Read {
  return (o, to, value, count) => [
    o.device(to, o.size(count, "count") * unit),
    word(value, unit),
    o.size(count),
  ];
}

function memsetRows(unit: number): Read {
  return (o, to, pitch, value, width, height) => {
    const [step, columns, rows] = [o.size(pitch, "pitch"), o.size(width, "width"), o.size(height, "height")];
    return [o.device(to, rows && (rows - 1) * step + columns * unit), step, word(value, unit), columns, rows];
  };
}

const SIDE_FIELDS = ["XInBytes", "Y", "Z", "Pitch", "Height"] as const;
const FIELDS = [
  ...["dst", "src"].flatMap((side) =>
    [...SIDE_FIELDS, "MemoryType", "Host", "Device", "Array"].map((field) => side + field),
  ),
  "WidthInBytes",
  "Height",
  "Depth",
];

function readSide(
  o: Operands,
  given: Record<string, unknown>,
  side: "src" | "dst",
  [width, height, depth]: number[],
): object {
  const numbers = SIDE_FIELDS.map((field) => o.size(given[side + field] ?? 0, side + field));
  const [x, y, z, pitch, sliceRows] = numbers;
  const lastRow = (z + depth - 1) * (sliceRows || height) + y + height - 1;
  const reach = width * height * depth === 0 ? 0 : lastRow * (pitch || width) + x + width;
  const type = uint(given[`${side}MemoryType`], `${side}MemoryType`);
  const places: Record<number, [string, (value: unknown) => unknown]> = {
    [CU.CU_MEMORYTYPE_HOST]: ["Host", (value) => o.host(value, reach)],
    [CU.CU_MEMORYTYPE_DEVICE]: ["Device", (value) => o.device(value, reach)],
    [CU.CU_MEMORYTYPE_ARRAY]: [
      "Array",
      (value) => o.used[o.used.push(handleOf(o.call, "cuda-array", value)) - 1].handle,
    ],
  };
  if (!places[type])
    throw invalidValue(o.call, `${side}MemoryType must be CU_MEMORYTYPE_HOST, DEVICE or ARRAY`);
  const [field, read] = places[type];
  return {
    ...Object.fromEntries(SIDE_FIELDS.map((name, i) => [side + name, numbers[i]])),
    [`${side}MemoryType`]: type,
    [side + field]: read(given[side + field]),
  };
}

const box: Read = (o, copy) => {
  const given = checkOptions((copy ?? null) as Record<string, unknown>, o.call, FIELDS);
  const is3d = o.call.includes("3D");
  const [WidthInBytes, Height, Depth] = [
    o.size(given.WidthInBytes, "WidthInBytes"),
    o.size(given.Height, "Height"),
    is3d ? o.size(given.Depth, "Depth") : 1,
  ];
  const sides = (["dst", "src"] as const).map((side) =>
    readSide(o, given, side, [WidthInBytes, Height, Depth]),
  );
  return [Object.assign({ WidthInBytes, Height, Depth }, ...sides) as Memcpy2D | Memcpy3D];
};

const CALLS = {
  cuMemcpyHtoD: ["upload", upload],
  cuMemcpyHtoDAsync: ["upload", upload],
  cuMemcpyDtoH: ["download", download],
  cuMemcpyDtoHAsync: ["download", download],
  cuMemcpyDtoD: ["copy", across],
  cuMemcpyDtoDAsync: ["copy", across],
  cuMemcpyPeer: ["copy", peer],
  cuMemcpyPeerAsync: ["copy", peer],
  cuMemcpy2D: ["copy", box],
  cuMemcpy2DUnaligned: ["copy", box],
  cuMemcpy2DAsync: ["copy", box],
  cuMemcpy3D: ["copy", box],
  cuMemcpy3DAsync: ["copy", box],
  cuMemsetD8: ["fill", memset(1)],
  cuMemsetD16: ["fill", memset(2)],
  cuMemsetD32: ["fill", memset(4)],
  cuMemsetD8Async: ["fill", memset(1)],
  cuMemsetD16Async: ["fill", memset(2)],
  cuMemsetD32Async: ["fill", memset(4)],
  cuMemsetD2D8Async: ["fill", memsetRows(1)],
  cuMemsetD2D16Async: ["fill", memsetRows(2)],
  cuMemsetD2D32Async: ["fill", memsetRows(4)],
} satisfies Partial<Record<CallName, [WorkKind, Read]>>;

type Copy = keyof typeof CALLS;

function perform(call: Copy, given: unknown[]): void {
  const [kind, read] = CALLS[call];
  const operands = new Operands(call);
  const args = read(operands, ...given);
  const asynchronous = call.endsWith("Async");
  const queue: Queue = asynchronous ? streamAt(call, given[args.length]) : session.context().defaultQueue;
  if (queue.capture && operands.ordinary) {
    refuseDuringCapture(queue.context, "A copy with an ordinary typed array", "Use pinned memory.");
  }
  // The driver would hold the thread behind the stream's earlier work, where no interrupt reaches.
  if (operands.ordinary || (!asynchronous && kind !== "fill")) queue.drain();
  for (const resource of operands.used) queue.use(resource);
  const [target] = operands.used;
  queue.submit({ kind, label: call, target, bytes: operands.bytes }, (stream) => {
    const all = asynchronous ? [...args, stream] : args;
    queue.ledger.call(queue, call, ...(all as Parameters<DriverCalls[Copy]>));
  });
  if (target?.kind === "pinned") noteDownload(target, queue);
  if (kind === "download" && !asynchronous) queue.wait();
}

export const copyCalls = Object.fromEntries(
  (Object.keys(CALLS) as Copy[]).map((call) => [call, (...args: unknown[]) => perform(call, args)]),
) as Pick<DriverCalls, Copy>;
