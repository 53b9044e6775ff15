import type { Instruction } from "../ast.ts";
import { type Check, mergeSpan, type Span, spanOf } from "./checks.ts";
import { loopsOf } from "./control.ts";
import type { Emitter } from "./emitter.ts";
import type { Origins } from "./origins.ts";
import { isInstruction } from "./routine.ts";

/** Tests to make just after an address is computed, and the predicate that collects their results. */
export interface HoistedTest {
  flag: string;
  spans: Span[];
}

/**
 * Moves out of loops the tests of addresses that do not change in them, as in the inner loop of a tiled product;
 * the assembler would not. Accesses that run together share a flag. Marks the checks, and returns the tests by the
 * instruction that each must follow.
 */
export function hoistTests(
  origins: Origins,
  checks: ReadonlyMap<Instruction, Check[]>,
  emitter: Emitter,
): Map<Instruction, HoistedTest[]> {
  const { routine } = origins;
  const { code } = routine.body;
  const loops = [...loopsOf(routine).values()];
  const places = new Map(code.map((each, index) => [each, index]));
  const tests = new Map<Instruction, HoistedTest[]>();
  let flag: string | undefined;

  for (const [index, each] of code.entries()) {
    if (!isInstruction(each) || each.opcode === "bra") flag = undefined;
    if (!isInstruction(each) || each.guard) continue;
    for (const check of checks.get(each) ?? []) {
      const { base = "" } = check.access.address;
      const definition = routine.definitionOf(base);
      const value = origins.valueOf(check.pointer);
      const invariant =
        typeof value === "object" &&
        (value.kind === "variable" || (value.kind === "parameter" && routine.fn.entry));
      if (!definition || !invariant || check.access.measure) continue;
      const definedAt = places.get(definition) ?? index;
      if (!loops.some(({ first, last }) => definedAt < first && first <= index && index <= last)) continue;

      flag ??= emitter.register("pred");
      check.hoisted = flag;
      const following = tests.get(definition) ?? [];
      if (following.at(-1)?.flag !== flag) following.push({ flag, spans: [] });
      mergeSpan(following[following.length - 1].spans, spanOf(check, base, 0), () => true);
      tests.set(definition, following);
    }
  }
  return tests;
}
