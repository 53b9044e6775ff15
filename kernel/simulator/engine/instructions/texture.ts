import type { AddressOperand, Operand } from "../../../ptx/index.ts";
import { THREAD } from "../layout.ts";
import { offsetOf } from "../memory.ts";
import { type Machine, ThreadFault } from "../run/machine.ts";
import { type Request, Sampler, texelBytes } from "../run/sampling.ts";
import type { Handler, Handlers, Lowering } from "../translate/lowering.ts";
import { F32, PRED, S32, U32, U64, type ValueType } from "../translate/types.ts";
import { constant, load, select, store, THREAD_BASE } from "../translate/wat.ts";
import type { Image, Texture } from "../types.ts";
import { hosted } from "./helpers.ts";
import { ignoreCacheHints, takeVectorWidth } from "./memory.ts";
import { logForUndo } from "./stores.ts";

interface Geometry {
  dimensions: number;
  layered: boolean;
  cube?: boolean;
}

const GEOMETRIES: Record<string, Geometry> = {
  "1d": { dimensions: 1, layered: false },
  "2d": { dimensions: 2, layered: false },
  "3d": { dimensions: 3, layered: false },
  a1d: { dimensions: 1, layered: true },
  a2d: { dimensions: 2, layered: true },
  cube: { dimensions: 3, layered: false, cube: true },
  acube: { dimensions: 3, layered: true, cube: true },
};

/** Mailbox words. Results replace the first four. */
const [COORDINATES, LAYER, OFFSETS] = [0, 3, 4];

function imageOperand(op: Lowering, index: number): AddressOperand & { handle: string } {
  const operand = op.address(index);
  if (!operand.base || operand.offset !== 0) op.malformed("needs an object in brackets");
  return { ...operand, handle: op.read({ kind: "name", name: operand.base }, U64) };
}

/** Sends the coordinates in `[object, {…}]`, and returns the object's handle. */
function sendCoordinates(
  op: Lowering,
  index: number,
  type: ValueType,
): { handle: string; dimensions: number; cube: boolean } {
  const { dimensions, layered, cube = false } = op.modifiers.lookUp(GEOMETRIES) ?? op.unsupported();
  const { handle, rest = [] } = imageOperand(op, index);
  if (rest.length !== 1) op.unsupported("separate samplers");
  const given: Operand[] = op.elements(rest[0]);
  const at = (position: number): Operand => given[position] ?? op.malformed("has too few coordinates");
  op.send(LAYER, "i32", layered ? op.read(at(0), U32) : constant("i32", 0));
  for (let axis = 0; axis < dimensions; axis++)
    op.send(COORDINATES + axis, type.wasm, op.read(at(axis + Number(layered)), type));
  // Vectors of three are padded to four.
  if (dimensions + Number(layered) === 3) op.skip(...given.slice(3));
  return { handle, dimensions, cube };
}

/** Finds an object by its handle, or ends the launch. */
function finder<Found>(
  op: Lowering,
  what: string,
  find: (machine: Machine, handle: bigint) => Found | undefined,
): (thread: number, handle: bigint) => Found {
  const { machine } = op.context.translation.module;
  const { position } = op;
  return (thread, handle) => {
    const found = find(machine, handle);
    if (found) return found;
    throw new ThreadFault(
      "illegal-address",
      `${handle} is not the handle of a live ${what}`,
      position,
      thread,
    );
  };
}

const findTexture = (op: Lowering): ((thread: number, handle: bigint) => Texture) =>
  finder(op, "texture", ({ host }, handle) => host.texture(handle));
const findSurface = (op: Lowering): ((thread: number, handle: bigint) => Image) =>
  finder(op, "surface", ({ host }, handle) => host.surface(handle));

function fetch(op: Lowering, read: (sampler: Sampler, request: Request, results: number[]) => void): void {
  // With no mipmaps there is one level, whatever the instruction asks for.
  const levelOperands = op.modifiers.lookUp({ base: 0, level: 1, grad: 2 }) ?? 0;
  op.modifiers.require(["v4"]);
  const [type, by] = [op.modifiers.type(/^[usf]32$/), op.modifiers.type(/^[sf]32$/)];
  const { handle, dimensions, cube } = sendCoordinates(op, 1, by);
  for (let index = 0; index < levelOperands; index++) op.skip(2 + index);
  const given = op.has(2 + levelOperands) ? op.elements(2 + levelOperands) : [];
  // Offsets are a vector. A scalar there is the value for a depth comparison.
  if (op.has(3 + levelOperands) || (given.length === 1 && given[0] === op.operand(2 + levelOperands)))
    op.unsupported(`depth comparison in a texture (\`${op.name}\`)`);
  if (cube && given.length > 0) op.unsupported(`offsets in a cube map (\`${op.name}\`)`);
  const offsets = given.slice(0, dimensions);
  if (dimensions === 3) op.skip(...given.slice(3));
  for (const [axis, offset] of offsets.entries()) op.send(OFFSETS + axis, "i32", op.read(offset, S32));
  const { machine } = op.context.translation.module;
  const { memory } = machine;
  const reports = op.context.translation.debug && op.traced;
  const find = findTexture(op);
  const samplers = new WeakMap<Texture, Sampler>();
  const request: Request = {
    dimensions,
    integral: by !== F32,
    cube,
    coordinates: [0, 0, 0],
    offsets: [0, 0, 0],
    layer: 0,
  };
  const results = [0, 0, 0, 0];
  const run = (thread: number, object: bigint): void => {
    const { words, floats } = memory;
    const texture = find(thread, object);
    let sampler = samplers.get(texture);
    if (!sampler) {
      sampler = new Sampler(texture, memory);
      samplers.set(texture, sampler);
    }
    const mailbox = (thread + THREAD.mailbox) >> 2;
    for (let axis = 0; axis < dimensions; axis++) {
      request.coordinates[axis] = (request.integral ? words : floats)[mailbox + COORDINATES + axis];
      if (axis < offsets.length) request.offsets[axis] = words[mailbox + OFFSETS + axis];
    }
    request.layer = words[mailbox + LAYER] >>> 0;
    if (reports) sampler.onRead = machine.probe?.readsOf(thread);
    read(sampler, request, results);
    for (let index = 0; index < 4; index++)
      (sampler.givesFloats ? floats : words)[mailbox + index] = results[index];
  };
  op.builder.emit(op.builder.call(hosted(["i32", "i64"], undefined, run, 200), THREAD_BASE, handle));
  const [values, resident] = op.pair(0);
  for (const [index, target] of op.elements(values, 4).entries())
    op.write(target, type, op.receive(index, type.wasm));
  op.write(resident, PRED, constant("i32", 1));
}

/** The offset in memory of a surface access; 0 if it lies outside and the instruction says `.zero`. */
function surfaceOffset(op: Lowering, index: number, bytes: number): string {
  const outside = op.modifiers.pick(["trap", "clamp", "zero"]) ?? "trap";
  const { handle, dimensions, cube } = sendCoordinates(op, index, S32);
  if (cube) op.unsupported();
  const { words } = op.context.translation.module.machine.memory;
  const { position } = op;
  const find = findSurface(op);
  const run = (thread: number, object: bigint): number => {
    const image = find(thread, object);
    const mailbox = (thread + THREAD.mailbox) >> 2;
    const [x, y, z] = [COORDINATES, COORDINATES + 1, dimensions === 3 ? COORDINATES + 2 : LAYER].map(
      (word) => words[mailbox + word],
    );
    const wanted = [x, dimensions > 1 ? y : 0, z];
    const last = [image.width * texelBytes(image) - bytes, image.height - 1, image.depth - 1];
    const inside = wanted.map((value, axis) => Math.max(Math.min(value, last[axis]), 0));
    if (x % bytes !== 0) {
      throw new ThreadFault(
        "misaligned",
        `a surface access of ${bytes} bytes at byte ${x} of a row`,
        position,
        thread,
      );
    }
    if (outside === "clamp" || inside.every((value, axis) => value === wanted[axis])) {
      return offsetOf(image.address) + inside[0] + image.pitch * (inside[1] + image.height * inside[2]);
    }
    if (outside === "zero") return 0;
    const message = `a surface access at (${wanted.slice(0, dimensions).join(", ")}), x in bytes, lies outside the surface`;
    throw new ThreadFault("illegal-address", message, position, thread);
  };
  return op.builder.hold(
    "i32",
    op.builder.call(hosted(["i32", "i64"], "i32", run, 200), THREAD_BASE, handle),
  );
}

/** `vector` is the position of the values; the other operand is the place. */
function surfaceAccess(
  vector: 0 | 1,
  each: (op: Lowering, type: ValueType, element: Operand, at: string, offset: number) => void,
): Handler {
  return (op) => {
    op.modifiers.require(["b"]);
    ignoreCacheHints(op);
    const type = op.modifiers.type(/^b\d+$/);
    const elements = op.elements(vector, takeVectorWidth(op));
    const at = surfaceOffset(op, 1 - vector, (elements.length * type.bits) / 8);
    for (const [index, element] of elements.entries()) each(op, type, element, at, (index * type.bits) / 8);
  };
}

const QUERIES: Record<string, (image: Image) => number> = {
  width: ({ width }) => width,
  height: ({ height }) => height,
  depth: ({ depth }) => depth,
  array_size: ({ depth }) => depth,
};

function query(finderFor: (op: Lowering) => (thread: number, handle: bigint) => Image): Handler {
  return (op) => {
    const answer = op.modifiers.lookUp(QUERIES) ?? op.unsupported();
    op.modifiers.type(/^b32$/);
    const find = finderFor(op);
    const callee = hosted(["i32", "i64"], "i32", (thread: number, handle: bigint) =>
      answer(find(thread, handle)),
    );
    op.write(0, U32, op.builder.call(callee, THREAD_BASE, imageOperand(op, 1).handle));
  };
}

export const TEXTURE: Handlers = {
  tex: (op) => fetch(op, (sampler, request, results) => sampler.sample(request, results)),
  tld4(op) {
    const channel = op.modifiers.lookUp({ r: 0, g: 1, b: 2, a: 3 }) ?? op.unsupported();
    fetch(op, (sampler, request, results) => sampler.gather(request, channel, results));
  },
  txq: query(findTexture),
  suq: query(findSurface),
  suld: surfaceAccess(0, (op, type, target, at, offset) =>
    op.write(target, type, select(at, load(type, at, offset), constant(type.wasm, 0))),
  ),
  sust: surfaceAccess(1, (op, type, source, at, offset) =>
    op.builder.when(at, () => {
      logForUndo(op, at, offset, type, [load(type, at, offset)]);
      op.builder.emit(store(type, at, offset, op.read(source, type)));
    }),
  ),
};
