import type { AddressOperand, Instruction } from "../ast.ts";
import { printOperand } from "../printer.ts";
import { typeBytes } from "../types.ts";
import type { Emitter } from "./emitter.ts";
import type { Space } from "./plan.ts";

/** One range of memory that an instruction touches. */
export interface Access {
  action: "read" | "write" | "atomic";
  space: Space | "generic";
  address: AddressOperand;
  /** The most that it touches, except in a collective access. */
  bytes: number;
  align: number;
  elementBytes: number;
  /** Where registers decide how much it touches: emits the computation, and returns the count. */
  measure?: (emitter: Emitter) => string;
  /** The whole warp makes it together, or not at all. */
  collective?: boolean;
}

type Reader = (instruction: Instruction, isPredicate: (name: string) => boolean) => Access[];

const SPACE = /^(global|shared|const|local|param)(::|$)/;

function spaceOf({ modifiers }: Instruction): Access["space"] {
  const named = modifiers.find((modifier) => SPACE.test(modifier));
  return named ? (named.split("::")[0] as Space) : "generic";
}

function addressesOf({ operands }: Instruction): AddressOperand[] {
  return operands.filter((operand) => operand.kind === "address");
}

function sized(
  instruction: Instruction,
  action: Access["action"],
  elementBytes: number,
  lanes = 1,
): Access[] {
  const [address] = addressesOf(instruction);
  const bytes = elementBytes * lanes;
  if (!address || bytes === 0) return [];
  return [{ action, space: spaceOf(instruction), address, bytes, align: bytes, elementBytes }];
}

/** The number in a modifier such as `v4`; 1 without one. */
function countIn({ modifiers }: Instruction, pattern: RegExp): number {
  return Number(modifiers.find((modifier) => pattern.test(modifier))?.slice(1) ?? 1);
}

function typed(action: Access["action"]): Reader {
  return (instruction) => {
    const elementBytes = Math.max(0, ...instruction.modifiers.map(typeBytes));
    return sized(instruction, action, elementBytes, countIn(instruction, /^v[248]$/));
  };
}

/** `cp.async [to], [from], size` may read fewer bytes than it writes, even none. */
function asynchronousCopy(instruction: Instruction, isPredicate: (name: string) => boolean): Access[] {
  if (instruction.modifiers.includes("mbarrier")) return sized(instruction, "atomic", 8);
  const [to, from] = addressesOf(instruction);
  const [, , size, extra] = instruction.operands;
  if (!from || size?.kind !== "integer") return [];
  const bytes = Number(size.value);
  const shape = { bytes, align: bytes, elementBytes: 4 };
  const read: Access = { action: "read", space: "global", address: from, ...shape };
  const hints = instruction.modifiers.includes("L2::cache_hint") ? 1 : 0;
  if (instruction.operands.length - hints > 3) {
    read.measure = (emitter) =>
      extra.kind === "name" && isPredicate(extra.name)
        ? emitter.compute("b32", "selp.b32", ...(extra.negated ? [bytes, 0] : [0, bytes]), extra.name)
        : printOperand(extra);
  }
  return [read, { action: "write", space: "shared", address: to, ...shape }];
}

const MATRIX_SIDES: Record<string, [rows: number, columns: number]> = {
  a: [1, 3],
  b: [3, 2],
  c: [1, 2],
  d: [1, 2],
};
const PACKED_BITS: Record<string, number> = { s4: 4, u4: 4, b1: 1 };

function matrixFragment(instruction: Instruction): Access[] {
  const [verb, matrix] = instruction.modifiers;
  const { modifiers } = instruction;
  const shape = modifiers.map((modifier) => /^m(\d+)n(\d+)k(\d+)$/.exec(modifier)).find(Boolean);
  if ((verb !== "load" && verb !== "store") || !shape || !Object.hasOwn(MATRIX_SIDES, matrix)) return [];
  const sides = MATRIX_SIDES[matrix].map((side) => Number(shape[side]));
  const [lines, length] = modifiers.includes("row") ? sides : sides.reverse();
  const bits = Math.max(...modifiers.map((modifier) => PACKED_BITS[modifier] ?? 8 * typeBytes(modifier)));
  const stride = instruction.operands[2] ? printOperand(instruction.operands[2]) : length;
  const measure = (emitter: Emitter): string => {
    const elements = emitter.compute("b32", "mad.lo.u32", stride, lines - 1, length);
    return bits < 8
      ? emitter.compute("b32", "div.u32", elements, 8 / bits)
      : emitter.compute("b32", "mul.lo.u32", elements, bits / 8);
  };
  const accesses = sized(instruction, verb === "load" ? "read" : "write", Math.ceil(bits / 8));
  return accesses.map((access) => ({ ...access, align: 16, measure, collective: true }));
}

/** Each of the first 8, 16 or 32 lanes names one row of 16 bytes. */
function matrixRows(action: Access["action"]): Reader {
  return (instruction) => {
    const matrices = countIn(instruction, /^x[124]$/);
    const measure = (emitter: Emitter): string => {
      const lane = emitter.compute("b32", "mov.u32", "%laneid");
      const names = emitter.test("lt.u32", lane, 8 * matrices);
      return emitter.compute("b32", "selp.b32", 16, 0, names);
    };
    return sized(instruction, action, 2, 8).map((access) => ({ ...access, measure, collective: true }));
  };
}

const READERS = new Map<string, Reader>([
  ["ld", typed("read")],
  ["ldu", typed("read")],
  ["st", typed("write")],
  ["atom", typed("atomic")],
  ["red", typed("atomic")],
  ["mbarrier", (instruction) => sized(instruction, "atomic", 8)],
  ["cp", asynchronousCopy],
  ["wmma", matrixFragment],
  ["ldmatrix", matrixRows("read")],
  ["stmatrix", matrixRows("write")],
]);

const UNCHECKED_OPCODES = /^(wgmma|tcgen05|multimem|tensormap)$/;

/** What to call the accesses of an instruction that the pass cannot check; undefined if it can. */
export function uncheckedKind({ opcode, modifiers }: Instruction): string | undefined {
  if (UNCHECKED_OPCODES.test(opcode)) return `\`${opcode}\` instructions`;
  if (modifiers.includes("bulk")) return "bulk copies";
  if (/^su(ld|st|red)$/.test(opcode) && modifiers.includes("trap")) return "surface accesses in trap mode";
  const remote = opcode === "mapa" || modifiers.includes("shared::cluster");
  return remote || (/^(st|red)$/.test(opcode) && modifiers.includes("async"))
    ? "accesses to other blocks' shared memory"
    : undefined;
}

export function accessesOf(instruction: Instruction, isPredicate: (name: string) => boolean): Access[] {
  const reader = READERS.get(instruction.opcode);
  return reader && !uncheckedKind(instruction) ? reader(instruction, isPredicate) : [];
}
