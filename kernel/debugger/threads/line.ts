import { MAIN_FILE } from "../../compiler/index.ts";
import type { Access, SourceLine, Value } from "../model.ts";
import { MOST_ELEMENTS, type ThreadMemory } from "../variables/memory.ts";
import type { Scope, SourceVariable } from "../variables/scopes.ts";
import type { Call, Iteration, Named } from "./calls.ts";
import type { Place, Site } from "./outline.ts";

/** A call of a library can loop over any number of elements. */
const MOST_ACCESSES = 512;
const MOST_STORES = 64;

/** What a line does to variables and memory. */
export class Effects {
  readonly reads: Access[] = [];
  readonly writes: Access[] = [];
  unlisted = 0;
  readonly assigned = new Set<SourceVariable>();
  /** Where it stored, and where the functions did that it called. */
  readonly stores: bigint[] = [];

  get isFull(): boolean {
    return this.reads.length + this.writes.length >= MOST_ACCESSES;
  }

  /** A struct is copied member by member, and is listed once. */
  add(access: Access, writes: boolean): void {
    const list = writes ? this.writes : this.reads;
    const last = list.at(-1);
    const isWhole = typeof access.value === "object" && access.value !== null;
    if (isWhole && last?.array === access.array && last.index === access.index) list.pop();
    list.push(access);
  }

  stored(address: bigint): void {
    if (this.stores.length < MOST_STORES) this.stores.push(address);
  }

  changes({ variable, datum }: Named): boolean {
    if (variable && this.assigned.has(variable)) return true;
    const start = datum?.address;
    return (
      start !== undefined &&
      this.stores.some((at) => at >= start && at < start + BigInt(datum?.type.bytes ?? 0))
    );
  }
}

/** A line that a thread is running. */
export class Line {
  readonly place: Place;
  readonly call: Call;
  /** The line that called its function, however many functions of a library lie between. */
  readonly caller: Line | undefined;
  readonly depth: number;
  readonly memory: ThreadMemory;
  /** The innermost that it has been in. */
  scope: Scope;
  iteration: Iteration | undefined;
  /** Whether it has come past its function's prologue. */
  hasStarted = false;
  /** Whether a call has returned to it, and it has done nothing since. */
  isResuming = false;
  /** The loops whose first statement it has run. */
  readonly opened: Site[] = [];
  /** Only if they are asked for. */
  effects: Effects | undefined;
  failure: string | undefined;

  constructor(place: Place, call: Call, caller: Line | undefined, memory: ThreadMemory) {
    this.place = place;
    this.call = call;
    this.caller = caller;
    this.depth = caller ? caller.depth + 1 : 0;
    this.memory = memory;
    this.scope = place.scope;
    this.iteration = call.iteration;
  }

  get source(): SourceLine {
    const { line, file, body } = this.place;
    const name = this.memory.block.info.fileName(file);
    return { line, ...(name !== MAIN_FILE && { file: name }), function: body.body?.function ?? "" };
  }

  /** It and its callers, innermost first. */
  stack(): Line[] {
    const lines: Line[] = [];
    for (let line: Line | undefined = this; line; line = line.caller) lines.push(line);
    return lines;
  }

  /** Whether it is only the brace that ends a function. A debugger stops there, but it is no step. */
  get isBrace(): boolean {
    const { file, line } = this.place;
    return /^\s*\}[\s;)]*(\/\/.*)?$/.test(this.memory.block.info.textAt(file, line) ?? "");
  }

  names(): Map<string, Named> {
    return this.call.names(this.scope, this.place.line);
  }

  /** Those that have a value. An array of more than `most` elements is given as a pointer. */
  variables(names: Map<string, Named> = this.names(), most: number = MOST_ELEMENTS): Record<string, Value> {
    const values = [...names].map(([name, { datum }]) => [name, datum && this.memory.valueOf(datum, most)]);
    return Object.fromEntries(values.filter(([, value]) => value !== undefined));
  }
}
