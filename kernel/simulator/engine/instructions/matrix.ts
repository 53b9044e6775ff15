import type { Operand } from "../../../ptx/index.ts";
import { ROUNDINGS } from "../numbers/formats.ts";
import {
  ELEMENTS,
  type Element,
  Fragment,
  multiplyFragments,
  type Role,
  type Shape,
} from "../run/fragments.ts";
import { forEachLane, type Mailboxes, type WarpGate } from "../run/gates.ts";
import type { Handlers, Lowering } from "../translate/lowering.ts";
import { integerType, U32, U64, type ValueType } from "../translate/types.ts";
import { i32, LANE, load } from "../translate/wat.ts";
import { addressIn, locate, offsetBy, type Place, placeAt, takeSpace } from "./access.ts";
import { storeAll } from "./stores.ts";

const WMMA_SHAPES = ["m16n16k16", "m32n8k16", "m8n32k16", "m16n16k8", "m8n8k4"];
const MMA_SHAPES = ["m16n8k4", "m16n8k8", "m16n8k16", "m16n8k32", "m8n8k4", "m8n8k16"];
/** The size of the mailbox, in words. */
const MOST_WORDS = 24;

function takeShape(op: Lowering, shapes: string[]): Shape {
  const [m, n, k] = op.modifiers.require(shapes).split(/\D/).slice(1).map(Number);
  return { m, n, k };
}

const takeElement = (op: Lowering): Element => op.modifiers.lookUp(ELEMENTS) ?? op.unsupported();
const registerType = ({ element }: Fragment): ValueType => (element.bits === 64 ? U64 : U32);

function fragment(op: Lowering, role: Role, shape: Shape, element: Element): Fragment {
  const result = new Fragment(role, shape, element);
  if (result.columns % (4 * result.run) !== 0 || (role === "c" && element.bits < 16)) op.unsupported();
  return result;
}

/** The registers that hold a fragment. In `wmma`, half-precision A and B repeat them to make eight. */
function registersOf(op: Lowering, index: number, held: Fragment): { distinct: Operand[]; all: Operand[] } {
  const all = op.elements(index);
  const count = (held.words * 32) / registerType(held).bits;
  const repeats = op.instruction.opcode === "wmma" && held.role !== "c" && held.element === ELEMENTS.f16;
  const expected = repeats ? 8 : count;
  if (all.length !== expected) op.malformed(`needs ${expected} registers for this fragment`);
  op.skip(...all.slice(count));
  return { distinct: all.slice(0, count), all };
}

function meet(op: Lowering, resolve?: WarpGate["resolve"]): void {
  op.suspend({ kind: "warp", position: op.position, name: op.name, wholeWarp: true, resolve });
}

function multiply(
  op: Lowering,
  shape: Shape,
  elements: Record<"a" | "b" | "c" | "d", Element>,
  step: number,
): void {
  const [a, b, c] = (["a", "b", "c"] as const).map((role) => fragment(op, role, shape, elements[role]));
  const d = fragment(op, "c", shape, elements.d);
  if (a.words + b.words + c.words > MOST_WORDS) op.unsupported();
  let word = 0;
  for (const [index, input] of [a, b, c].entries()) {
    const type = registerType(input);
    for (const register of registersOf(op, index + 1, input).distinct) {
      op.send(word, type.wasm, op.read(register, type));
      word += type.bits / 32;
    }
  }
  op.builder.block.extraCost += (shape.m * shape.n * shape.k) / 2;
  const mode = op.modifiers.pick(ROUNDINGS) ?? "rn";
  const saturates = elements.d === ELEMENTS.s32 && op.modifiers.take("satfinite");
  const product = { a, b, c, d, step, mode, saturates };
  if (op.traced) op.traced.product = product;
  meet(op, multiplyFragments(product));
  const type = registerType(d);
  for (const [index, target] of registersOf(op, 0, d).distinct.entries()) {
    op.write(target, type, op.receive((index * type.bits) / 32, type.wasm));
  }
}

/** For `wmma.load` and `wmma.store`: the fragment, and how to reach each of this lane's elements. */
function inMemory(
  op: Lowering,
  index: number,
  verb: string,
): [Fragment, ValueType, (element: number) => Place] {
  const role = op.modifiers.lookUp<Role>({ a: "a", b: "b", c: "c", d: "c" }) ?? op.unsupported();
  const alongRows = (op.modifiers.require(["row", "col"]) === "row") !== (role === "b");
  const held = fragment(op, role, takeShape(op, WMMA_SHAPES), takeElement(op));
  const type = integerType(held.element.bits);
  meet(op);
  const address = addressIn(op, index, takeSpace(op));
  const stride = op.has(2) ? op.hold(2, U32) : i32(alongRows ? held.columns : held.rows);
  const placeOf = (element: number): Place => {
    const row = `(i32.add (i32.shr_u ${LANE} ${i32(2)}) ${i32(held.places[element][0])})`;
    const column = `(i32.add (i32.mul (i32.and ${LANE} ${i32(3)}) ${i32(held.run)}) ${i32(held.places[element][1])})`;
    const [major, minor] = alongRows ? [row, column] : [column, row];
    const bytes = `(i32.mul (i32.add (i32.mul ${major} ${stride}) ${minor}) ${i32(type.bits / 8)})`;
    return placeAt(op, offsetBy(address, bytes), type.bits / 8, verb);
  };
  return [held, type, placeOf];
}

const WMMA: Handlers = {
  load(op) {
    const [held, type, placeOf] = inMemory(op, 1, "a read");
    const { distinct, all } = registersOf(op, 0, held);
    const perRegister = held.places.length / distinct.length;
    const values = distinct.map((_, register) => {
      const parts = Array.from({ length: perRegister }, (_, part) => {
        const place = placeOf(register * perRegister + part);
        place.record({ kind: "load" });
        return op.builder.hold(type.wasm, load(type, place.base, place.offset));
      });
      return parts.reduce(
        (packed, part, index) => `(i32.or ${packed} (i32.shl ${part} ${i32(index * type.bits)}))`,
      );
    });
    for (const [index, target] of all.entries())
      op.write(target, registerType(held), values[index % values.length]);
  },
  store(op) {
    const [held, type, placeOf] = inMemory(op, 0, "a write");
    const { distinct } = registersOf(op, 1, held);
    const perRegister = held.places.length / distinct.length;
    for (const element of held.places.keys()) {
      const packed = op.read(distinct[Math.floor(element / perRegister)], registerType(held));
      const value =
        perRegister === 1 ? packed : `(i32.shr_u ${packed} ${i32((element % perRegister) * type.bits)})`;
      storeAll(op, placeOf(element), type, [value], { kind: "store" });
    }
    meet(op);
  },
  mma(op) {
    // Loading has already put the elements where they belong.
    op.modifiers.ignore(["row", "col"]);
    const shape = takeShape(op, WMMA_SHAPES);
    const [d, second] = [takeElement(op), takeElement(op)];
    const b = op.modifiers.lookUp(ELEMENTS);
    const elements = b
      ? { d, a: second, b, c: takeElement(op) }
      : { d, a: ELEMENTS.f16, b: ELEMENTS.f16, c: second };
    multiply(op, shape, elements, elements.a === ELEMENTS.tf32 ? 4 : shape.k);
  },
};

/** Mailbox words: four for each lane's row of 8 × 16 bits, then its share of each of up to four matrices. */
const [ROW, SHARES] = [0, 4];

/** Visits each 16-bit element, with its lane and its place in that lane's row, and in that lane's shares. */
export function forEachHalf(
  count: number,
  transposed: boolean,
  visit: (inRows: [number, number], inShares: [number, number]) => void,
): void {
  for (let matrix = 0; matrix < count; matrix++) {
    forEachLane(-1, (lane) => {
      for (const half of [0, 1]) {
        const [down, across] = [lane >> 2, 2 * (lane & 3) + half];
        const [row, column] = transposed ? [across, down] : [down, across];
        visit([8 * matrix + row, column], [lane, 2 * matrix + half]);
      }
    });
  }
}

function moveHalf(
  mailboxes: Mailboxes,
  [fromLane, fromHalf]: [number, number],
  [toLane, toHalf]: [number, number],
  [fromWord, toWord]: [number, number],
): void {
  const [from, to] = [2 * fromWord + fromHalf, 2 * toWord + toHalf];
  const value = (mailboxes.get(fromLane, from >> 1) >>> (16 * (from & 1))) & 0xffff;
  const shift = 16 * (to & 1);
  mailboxes.set(toLane, to >> 1, (mailboxes.get(toLane, to >> 1) & ~(0xffff << shift)) | (value << shift));
}

/** What `ldmatrix` and `stmatrix` have in common. `withRow` runs in the lanes that supply a row's address. */
function rowsOfHalves(op: Lowering): { count: number; transposed: boolean; withRow(emit: () => void): void } {
  op.modifiers.ignore(["sync", "aligned", "m8n8"]);
  op.modifiers.type(/^b16$/);
  const count = op.modifiers.lookUp({ x1: 1, x2: 2, x4: 4 }) ?? op.unsupported();
  meet(op);
  const withRow = (emit: () => void): void => op.builder.when(`(i32.lt_u ${LANE} ${i32(8 * count)})`, emit);
  return { count, transposed: op.modifiers.take("trans"), withRow };
}

export const MATRIX: Handlers = {
  wmma(op) {
    op.modifiers.ignore(["sync", "aligned"]);
    (op.modifiers.lookUp(WMMA) ?? op.unsupported())(op);
  },
  mma(op) {
    op.modifiers.ignore(["sync", "aligned"]);
    for (const layout of ["row", "col"])
      if (op.modifiers.require(["row", "col"]) !== layout) op.unsupported();
    const shape = takeShape(op, MMA_SHAPES);
    multiply(
      op,
      shape,
      { d: takeElement(op), a: takeElement(op), b: takeElement(op), c: takeElement(op) },
      shape.k,
    );
  },
  ldmatrix(op) {
    const { count, transposed, withRow } = rowsOfHalves(op);
    withRow(() => {
      const place = locate(op, 1, takeSpace(op), 16, "a read");
      place.record({ kind: "load" });
      for (const word of [0, 2]) op.send(ROW + word, "i64", load(U64, place.base, place.offset + 4 * word));
    });
    meet(op, (_, mailboxes) =>
      forEachHalf(count, transposed, (row, share) => moveHalf(mailboxes, row, share, [ROW, SHARES])),
    );
    for (const [index, target] of op.elements(0, count).entries())
      op.write(target, U32, op.receive(SHARES + index));
  },
  stmatrix(op) {
    const { count, transposed, withRow } = rowsOfHalves(op);
    for (const [index, source] of op.elements(1, count).entries())
      op.send(SHARES + index, "i32", op.read(source, U32));
    meet(op, (_, mailboxes) =>
      forEachHalf(count, transposed, (row, share) => moveHalf(mailboxes, share, row, [SHARES, ROW])),
    );
    withRow(() => {
      const row = [op.receive(ROW, "i64"), op.receive(ROW + 2, "i64")];
      storeAll(op, locate(op, 0, takeSpace(op), 16, "a write"), U64, row, { kind: "store" });
    });
    meet(op);
  },
};
