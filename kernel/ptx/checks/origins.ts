import { append } from "../../support/lists.ts";
import type { Instruction } from "../ast.ts";
import { callParts } from "../instructions.ts";
import type { CallGraph } from "./call-graph.ts";
import { type Flow, FlowReader, NUMBER, type Origin, slotName, ZERO } from "./flows.ts";
import { Liveness } from "./liveness.ts";
import type { Routine } from "./routine.ts";

/**
 * What a name holds, over all its assignments. `varies` is a pointer whose bounds must be carried along at run
 * time. `mixed` was computed from pointers in a way that may lead anywhere, as `a + (b - a)` does.
 */
export type Value = Origin | "varies" | "mixed" | "number" | "zero";

export type ParameterOrigin = Origin & { kind: "parameter" };

export function isPointer(value: Value | undefined): value is Origin | "varies" {
  return typeof value === "object" || value === "varies";
}

/** Whether only a search at run time can tell where it leads. */
function isSought(value: Value | undefined): boolean {
  return typeof value === "object" && (value.kind === "loaded" || value.kind === "lost");
}

function isNumber(value: Value): boolean {
  return value === "number" || value === "zero";
}

function join(a: Value | undefined, b: Value): Value {
  if (a === undefined || a === b || a === "zero") return b;
  if (b === "zero") return a;
  return isPointer(a) || isPointer(b) ? "varies" : "mixed";
}

const COMBINE: Record<Exclude<Flow["rule"], "root" | "copy">, (values: Value[]) => Value> = {
  mixed: (values) => (values.every(isNumber) ? "number" : "mixed"),
  sum: (values) => {
    const [first = "number", second] = values.filter((value) => !isNumber(value));
    return second ? "mixed" : first;
  },
  difference: ([left, right = "number"]) => {
    if (isNumber(right)) return left === "zero" ? "number" : left;
    // Two pointers that were loaded by one instruction may still lie in different arrays.
    return left === right && typeof left === "object" && !isSought(left) ? "number" : "mixed";
  },
};

/**
 * Ties each address in a routine to where its pointer came from. PTX does not tell pointers from 64-bit
 * numbers, so it first follows addresses backwards to the values that must be pointers, then those forwards.
 */
export class Origins {
  readonly routine: Routine;
  readonly reader: FlowReader;
  readonly liveness: Liveness;
  /** Whether a caller uses the result as a pointer. */
  returnsPointer = false;
  private readonly flowsTo = new Map<string, Flow[]>();
  private readonly flowsAt = new Map<Instruction | undefined, Flow[]>();
  private readonly candidates = new Set<string>();
  private readonly used = new Set<string>();
  private readonly followed = new Set<string>();
  private readonly pointers = new Set<Origin>();
  private readonly values = new Map<string, Value>([
    [ZERO, "zero"],
    [NUMBER, "number"],
  ]);

  constructor(routine: Routine, callGraph: CallGraph) {
    this.routine = routine;
    this.reader = new FlowReader(routine, callGraph);
    this.liveness = new Liveness(routine);
    const addresses = routine.instructions.flatMap((instruction) => {
      if (instruction.opcode === "cvta")
        return instruction.operands.slice(1).map((each) => this.reader.source(each));
      return routine.accessesOf(instruction).flatMap(({ space, address }) => {
        const name = this.reader.named(address.base ?? "");
        return space === "param" ? [] : name;
      });
    });
    for (const flow of this.reader.flows) {
      append(this.flowsTo, flow.target, flow);
      append(this.flowsAt, flow.instruction, flow);
    }
    this.untilSettled((flow) => {
      const carries = flow.rule === "root" || this.carriers(flow).length > 0;
      return carries && !this.candidates.has(flow.target) && Boolean(this.candidates.add(flow.target));
    });
    for (const name of addresses) this.follow(name);
  }

  /** The routine's own parameters that are used as pointers. */
  parameters(): ParameterOrigin[] {
    return [...this.pointers].filter((origin) => origin.kind === "parameter");
  }

  /** The functions whose results are used as pointers. */
  pointerSources(): Routine[] {
    return [...this.pointers].flatMap((origin) => (origin.kind === "returned" ? origin.callee : []));
  }

  /** Notes that `name` is used as a pointer. True if that is news. */
  follow(name: string): boolean {
    this.used.add(name);
    if (this.followed.has(name)) return false;
    const queue = new Set([name]);
    for (const next of queue) {
      this.followed.add(next);
      for (const flow of this.flowsTo.get(next) ?? []) {
        if (flow.rule === "root") this.pointers.add(flow.origin);
        const carriers =
          flow.rule === "root" && flow.origin.kind === "among" ? flow.origin.candidates : this.carriers(flow);
        // Of two candidates in a sum, either may be the offset.
        if (flow.rule === "sum" && carriers.length > 1) continue;
        for (const source of carriers) if (!this.followed.has(source)) queue.add(source);
      }
    }
    return true;
  }

  /** The name that a call passes for one of the callee's pointers. */
  argument(call: Instruction, callee: Routine, { parameter, offset }: ParameterOrigin): string {
    const passed = callParts(call).args[callee.fn.params.indexOf(parameter)];
    return passed?.kind === "name" ? slotName(this.routine, passed.name, offset) : NUMBER;
  }

  /** The name of the routine's result. */
  result(): string {
    return slotName(this.routine, this.routine.fn.results[0].name, 0);
  }

  /** To be called once every use as a pointer is known. */
  solve(): void {
    this.propagate();
    // A load has one set of bounds, so what is left from an earlier turn of its loop must carry its own.
    const outliving = [...this.values].filter(
      ([name, value]) =>
        typeof value === "object" && value.kind === "loaded" && this.liveness.across(name).has(value.load),
    );
    for (const [name] of outliving) this.values.set(name, "varies");
    if (outliving.length > 0) this.propagate();
  }

  /** The names that hold pointers. */
  pointerNames(): string[] {
    return [...this.values].flatMap(([name, value]) => (isPointer(value) ? name : []));
  }

  valueOf(name: string): Value {
    return this.values.get(name) ?? "number";
  }

  /** Whether a value that is used as a pointer may have no known origin, so that it must be looked up. */
  losesTrack(): boolean {
    const isLost = (value: Value | undefined): boolean =>
      value === "number" || value === "mixed" || isSought(value);
    return (
      [...this.pointers].some(({ kind }) => kind === "among") ||
      [...this.used].some((name) => isLost(this.valueOf(name))) ||
      this.reader.flows.some((flow) => this.valueOf(flow.target) === "varies" && isLost(this.evaluate(flow)))
    );
  }

  /** The assignments that an instruction makes; without one, those that hold from the start. */
  assignments(instruction?: Instruction): Flow[] {
    return this.flowsAt.get(instruction) ?? [];
  }

  /** What one assignment gives; undefined while its sources are not known. */
  evaluate(flow: Flow): Value | undefined {
    if (flow.rule === "root") {
      const { origin } = flow;
      if (origin.kind !== "variable" && !this.pointers.has(origin)) return "number";
      return /^(among|returned|allocated)$/.test(origin.kind) ? "varies" : origin;
    }
    // A name that nothing assigns, such as a variable that was never initialised, holds a number.
    const values = flow.sources.flatMap(
      (name) => this.values.get(name) ?? (this.flowsTo.has(name) ? [] : "number"),
    );
    if (flow.rule === "copy") return values.reduce<Value | undefined>(join, undefined);
    return values.length === flow.sources.length ? COMBINE[flow.rule](values) : undefined;
  }

  private propagate(): void {
    this.untilSettled((flow) => {
      const [before, value] = [this.values.get(flow.target), this.evaluate(flow)];
      if (value === undefined) return false;
      return this.values.set(flow.target, join(before, value)).get(flow.target) !== before;
    });
  }

  private carriers(flow: Flow): string[] {
    if (flow.rule === "mixed") return [];
    const sources: string[] = flow.rule === "difference" ? flow.sources.slice(0, 1) : flow.sources;
    return sources.filter((name) => this.candidates.has(name));
  }

  private untilSettled(update: (flow: Flow) => boolean): void {
    for (let changed = true; changed; ) {
      changed = false;
      for (const flow of this.reader.flows) changed = update(flow) || changed;
    }
  }
}

/** The origins in each of `routines`, with pointers followed through calls and returns. */
export function findOrigins(
  callGraph: CallGraph,
  routines: readonly Routine[],
): (routine: Routine) => Origins {
  const all = new Map(routines.map((routine) => [routine, new Origins(routine, callGraph)]));
  const of = (routine: Routine): Origins => all.get(routine) as Origins;
  for (let changed = true; changed; ) {
    changed = false;
    for (const origins of all.values()) {
      for (const callee of origins.pointerSources().map(of)) {
        callee.returnsPointer = true;
        changed = callee.follow(callee.result()) || changed;
      }
      if (origins.routine.callees.size === 0) continue;
      for (const call of origins.routine.instructions) {
        const callee = callGraph.callee(call);
        if (!callee) continue;
        for (const pointer of of(callee).parameters()) {
          changed = origins.follow(origins.argument(call, callee, pointer)) || changed;
        }
      }
    }
  }
  for (const origins of all.values()) origins.solve();
  return of;
}
