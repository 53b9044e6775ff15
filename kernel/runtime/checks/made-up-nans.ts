// Where a kernel computes with a value that it never set, or with an element past the end of a local array that lives
// in registers, the optimiser puts in a NaN. No access is left to check, but CUDA's own NaNs have other bits.
import { isCudaHeader, type Operand, parsePtx, reachedFrom } from "../../ptx/index.ts";
import { faultOf } from "../order/words.ts";
import type { Explanation } from "./explanation.ts";
import type { CheckedEntry } from "./kernel.ts";
import { Sources } from "./source.ts";

const BITS: ReadonlySet<bigint> = new Set([0x7fc00000n, 0x7ff8000000000000n]);
const SPELLED = /7FC00000|2143289344|7FF8000000000000|9221120237041090560/i;

function isMadeUp(operand: Operand): boolean {
  return operand.kind === "float"
    ? BITS.has(operand.bits)
    : operand.kind === "integer" && BITS.has(operand.value);
}

export function explainMadeUpNan(
  { code, signature, files, cell }: CheckedEntry,
  launch: number,
): Explanation | undefined {
  const texts = Object.values(files);
  const isMeant = (text: string): boolean => /nan(?!o)/i.test(text) || SPELLED.test(text);
  if (texts.length === 0 || !SPELLED.test(code.ptx) || texts.some(isMeant)) return undefined;
  const module = parsePtx(code.ptx);
  const fileOf = (index: number): string => module.files.get(index) ?? "";
  const { location } =
    reachedFrom(module, signature.symbol)
      .flat()
      .find(
        ({ opcode, modifiers, operands, location: at }) =>
          operands.some(isMadeUp) &&
          (opcode === "mov" || modifiers.some((type) => /^f(32|64)$/.test(type))) &&
          at !== undefined &&
          Object.hasOwn(files, fileOf(at.file)) &&
          !isCudaHeader(fileOf(at.file)),
      ) ?? {};
  if (!location) return undefined;
  const sources = new Sources(files, cell);
  const file = sources.header(fileOf(location.file));
  return {
    fault: faultOf("nan", signature.name, location.line, file ? { file } : {}),
    launch,
    position: 0,
    warning: true,
    headline: `${signature.name} uses a value that nothing set, and the compiler has put a NaN in its place`,
    evidence: location.line > 0 ? [sources.quote(fileOf(location.file), location.line)] : [],
    advice: [
      "Look for a variable with no initial value, or an index past the end of a local array. Compiling with -G finds the index.",
    ],
  };
}
