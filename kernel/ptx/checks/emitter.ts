import type { Instruction, PtxFunction, Statement, StateSpace, Variable } from "../ast.ts";
import { instructionsIn } from "../instructions.ts";
import { parseStatements } from "../parser.ts";

/** Starts every name that the pass adds to a module. */
export const PREFIX = "__wb_";

const OWN_REGISTER = new RegExp(`^%${PREFIX}(\\w+)_\\d+$`);

export type RegisterType = "pred" | "b32" | "b64";

export function declare(space: StateSpace, type: string, name: string, ...dimensions: number[]): Variable {
  return { kind: "variable", space, type, name, dimensions };
}

export function register(type: string, name: string): Variable {
  return declare("reg", type, name);
}

/** Statements from text, marked as the pass's own. */
export function inserted(text: string, guard?: Instruction["guard"]): Statement[] {
  const statements = parseStatements(text);
  for (const instruction of instructionsIn(statements)) {
    instruction.inserted = true;
    if (guard) instruction.guard = guard;
  }
  return statements;
}

/** A function of the pass's own, with 64-bit parameters and no result. */
export function helperFunction(name: string, parameters: string[], body: string): PtxFunction {
  const params = parameters.map((parameter) => register("b64", parameter));
  return {
    kind: "function",
    entry: false,
    name,
    results: [],
    params,
    directives: [],
    body: inserted(body),
    line: 0,
  };
}

/** Collects the code of one function, and hands out names that it does not use yet. */
export class Emitter {
  private code: Statement[] = [];
  private readonly counts = new Map<string, number>();
  private labels = 0;

  register(type: string): string {
    const count = this.counts.get(type) ?? 0;
    this.counts.set(type, count + 1);
    return `%${PREFIX}${type}_${count}`;
  }

  /** The type of a register that `register` gave. */
  typeOf(name: string): string | undefined {
    return OWN_REGISTER.exec(name)?.[1];
  }

  label(): string {
    return `$${PREFIX}${this.labels++}`;
  }

  /** Adds instructions of the pass's own. */
  emit(text: string, guard?: Instruction["guard"]): void {
    this.keep(inserted(text, guard));
  }

  keep(statements: readonly Statement[]): void {
    for (const statement of statements) this.code.push(statement);
  }

  /** Emits `operation result, operands` into a new register, and returns its name. */
  compute(type: RegisterType, operation: string, ...operands: (string | number)[]): string {
    const result = this.register(type);
    this.emit(`${operation} ${result}, ${operands.join(", ")};`);
    return result;
  }

  plus(operand: string, addend: number | string, bits: 32 | 64): string {
    return addend === 0 ? operand : this.compute(`b${bits}`, `add.s${bits}`, operand, addend);
  }

  resize(operand: string, from: 32 | 64, to: 32 | 64): string {
    return from === to ? operand : this.compute(`b${to}`, `cvt.u${to}.u${from}`, operand);
  }

  /** Emits a comparison such as `lt.u32`, and returns a predicate: it holds, and so does `also`. */
  test(comparison: string, left: string, right: string | number, also?: string): string {
    const operation = `setp.${also ? comparison.replace(".", ".and.") : comparison}`;
    return this.compute("pred", operation, left, right, ...(also ? [also] : []));
  }

  /** Makes what `write` emits run only where `guard` holds. */
  underGuard(guard: Instruction["guard"], write: () => void): void {
    const skip = guard && this.label();
    if (guard) this.emit(`bra ${skip};`, { ...guard, negated: !guard.negated });
    write();
    if (guard) this.emit(`${skip}:`);
  }

  /** What `write` emits, set apart from the rest. */
  capture(write: () => void): Statement[] {
    const outer = this.code;
    const captured: Statement[] = [];
    this.code = captured;
    write();
    this.code = outer;
    return captured;
  }

  declarations(): Variable[] {
    return [...this.counts].map(([type, range]) => ({ ...register(type, `%${PREFIX}${type}_`), range }));
  }
}
