import type { AddressOperand, FlatBody, Instruction, NameOperand, Operand } from "../../../ptx/index.ts";
import { floatValue } from "../../../ptx/index.ts";
import { THREAD } from "../layout.ts";
import { addressOf } from "../memory.ts";
import { SITE_SHIFT, type Site } from "../observer.ts";
import type { Gate } from "../run/gates.ts";
import type { Step } from "../tracer.ts";
import { type CodePosition, LoadError } from "../types.ts";
import type { Builder } from "./builder.ts";
import type { FaultSite, LoweredFunction, Register } from "./code.ts";
import { Modifiers } from "./modifiers.ts";
import { UnusedOperands } from "./operands.ts";
import type { Placement, Scope } from "./scope.ts";
import { specialRegister, specialWidth } from "./special.ts";
import { KIND_SHIFT, TRACED, type TracedEvent, TracedStep } from "./steps.ts";
import type { Translation } from "./translation.ts";
import { integerType, isWide, PRED, TYPES, type ValueType, type WasmType } from "./types.ts";
import * as wat from "./wat.ts";

export interface FunctionContext {
  translation: Translation;
  fn: LoweredFunction;
  flat: FlatBody;
  scope: Scope;
  builder: Builder;
  hasWaypoints: boolean;
}

/** Turns one instruction into code. */
export type Handler = (op: Lowering) => void;
export type Handlers = Record<string, Handler>;

export type SiteFacts = Pick<Site, "kind"> & Partial<Site>;

interface RecordExtras {
  /** Added to the value. */
  offset?: number;
  flags?: number;
  /** Code that gives more flags. */
  variableFlags?: string;
}

/** An operand, or its position in the instruction. */
export type OperandRef = Operand | number;

/** One instruction on its way to WebAssembly: what its handler can ask for and do. */
export class Lowering {
  readonly instruction: Instruction;
  readonly modifiers: Modifiers;
  readonly context: FunctionContext;
  readonly builder: Builder;
  private readonly unused: UnusedOperands;
  /** In traced code: its index among the translation's steps. */
  private step: number | undefined;
  /** In debug code: whether its tracer has no use for it. */
  private silent = false;

  constructor(context: FunctionContext, instruction: Instruction) {
    this.context = context;
    this.builder = context.builder;
    this.instruction = instruction;
    this.modifiers = new Modifiers(instruction.modifiers, () => this.unsupported());
    this.unused = new UnusedOperands(instruction.operands);
  }

  get position(): CodePosition {
    return this.context.translation.module.positionOf(this.instruction, this.context.flat);
  }

  get name(): string {
    return [this.instruction.opcode, ...this.instruction.modifiers].join(".");
  }

  unsupported(what = `\`${this.name}\``): never {
    throw new LoadError(`The simulator does not support ${what}`, this.position, true);
  }

  malformed(problem: string): never {
    throw new LoadError(`\`${this.name}\` ${problem}`, this.position, false);
  }

  /** Refuses the instruction if its handler passed over any part of it. */
  finish(): void {
    if (this.modifiers.left.length > 0) this.unsupported();
    const { first } = this.unused;
    if (first === undefined) return;
    const isSpare = !this.has(first + 1) && /^(name|integer|float|sink)$/.test(this.operand(first).kind);
    if (isSpare) this.malformed("has too many operands");
    this.unsupported(`this form of operand ${first + 1} of \`${this.name}\``);
  }

  has(index: number): boolean {
    return index < this.instruction.operands.length;
  }

  /** Only looks. The operand still has to be read, written or skipped. */
  operand(ref: OperandRef): Operand {
    if (typeof ref !== "number") return ref;
    return this.instruction.operands[ref] ?? this.malformed("has too few operands");
  }

  private use(ref: OperandRef): Operand {
    const operand = this.operand(ref);
    this.unused.use(operand);
    return operand;
  }

  /** For operands that change nothing in a simulation, such as a cache policy. */
  skip(...refs: OperandRef[]): void {
    for (const ref of refs) this.use(ref);
  }

  /** The number of elements, if the operand is a whole vector register. */
  widthOf({ name, component }: NameOperand): number | undefined {
    return component ? undefined : (this.context.scope.declaration(name)?.vector ?? specialWidth(name));
  }

  /** The elements of `{a, b}` or of a vector register; anything else is one element. */
  elements(ref: OperandRef, count?: number): Operand[] {
    const operand = this.operand(ref);
    const width = operand.kind === "name" && this.widthOf(operand);
    let items = operand.kind === "vector" ? operand.items : [operand];
    if (width) items = this.unused.split(operand, width);
    if (count !== undefined && items.length !== count) this.malformed(`needs a vector of ${count}`);
    return items;
  }

  /** Both halves of `a|b`, where the second is optional. */
  pair(ref: OperandRef): [Operand, Operand] {
    const operand = this.operand(ref);
    return operand.kind === "pair" ? [operand.first, operand.second] : [operand, { kind: "sink" }];
  }

  /** A label, a function or a parameter, by its name alone. */
  symbol(ref: OperandRef): string {
    const operand = this.use(ref);
    const isPlain = operand.kind === "name" && !operand.component && !operand.negated && !operand.offset;
    return isPlain ? operand.name : this.malformed("needs a name");
  }

  /** Whatever follows a comma in the brackets still has to be used. */
  address(ref: OperandRef): AddressOperand {
    const operand = this.use(ref);
    return operand.kind === "address" ? operand : this.malformed("needs an address in brackets");
  }

  /** For a video instruction: the operand without its selector, such as `b0`, and that selector. */
  selection(ref: OperandRef): [Operand, string | undefined] {
    const operand = this.use(ref);
    if (operand.kind !== "name") return [operand, undefined];
    return [{ ...operand, component: undefined }, operand.component];
  }

  immediate(ref: OperandRef): number {
    const operand = this.use(ref);
    return operand.kind === "integer" ? Number(operand.value) : this.malformed("needs a constant");
  }

  /** The operand's value; 8- and 16-bit ones are extended to 32 bits as their type says. */
  read(ref: OperandRef, type: ValueType): string {
    const operand = this.use(ref);
    if (operand.kind === "name") return this.readName(operand, type);
    const isFloat = type.wasm === "f32" || type.wasm === "f64";
    if (operand.kind === "integer") {
      if (type === PRED) return wat.i32(operand.value === 0n ? 0 : 1);
      const cut = type.signed ? BigInt.asIntN : BigInt.asUintN;
      return wat.constant(type.wasm, isFloat ? operand.value : cut(type.bits, operand.value));
    }
    if (operand.kind !== "float") this.malformed("has an operand of the wrong kind");
    if (operand.width === type.bits) return wat.fromBits(type.wasm, operand.bits);
    if (type.bits < 32 || type === PRED) this.malformed("cannot take a floating-point constant");
    // The ISA widens its value, and the assembler its bits.
    if (operand.width < type.bits) this.unsupported(`a single-precision constant in \`${this.name}\``);
    const float = type.bits === 32 ? "f32" : "f64";
    return wat.recast(wat.constant(float, floatValue(operand.width, operand.bits)), float, type.wasm);
  }

  /** As `read`, for a value that is used more than once, or after a result has been written. */
  hold(ref: OperandRef, type: ValueType): string {
    return this.builder.hold(type.wasm, this.read(ref, type));
  }

  private readName(operand: NameOperand, type: ValueType): string {
    const register = this.register(operand, type);
    const result = register
      ? wat.recast(this.builder.get(register), register.wasm, type.wasm)
      : wat.recast(...this.constantNamed(operand), type.wasm);
    if (operand.negated)
      return type === PRED && operand.negated === "!"
        ? `(i32.eqz ${result})`
        : this.malformed("can negate only a predicate, with `!`");
    const moved = operand.offset && `(${type.wasm}.add ${result} ${wat.constant(type.wasm, operand.offset)})`;
    if (moved && !type.integer) this.malformed("adds an offset to something that is not an integer");
    return wat.normalized(moved || result, type);
  }

  /** The scalar register that an operand names, if it names a register. It has to suit `type`. */
  private register({ name, component }: NameOperand, type: ValueType): Register | undefined {
    const { scope } = this.context;
    const declared = scope.declaration(name);
    const own = declared && TYPES.get(declared.type);
    if (!own) return undefined;
    if ((own === PRED) !== (type === PRED))
      this.malformed(own === PRED ? `cannot take the predicate ${name}` : `needs a predicate, not ${name}`);
    if (own.bits < type.bits) this.malformed(`needs ${type.bits} bits, but ${name} has fewer`);
    return (
      scope.register(name, component) ??
      this.malformed(
        component ? `uses ${name}.${component}, which is no element` : `cannot take the vector ${name}`,
      )
    );
  }

  /** What an address in brackets starts from: a register's value, or where a variable is in its own state space. */
  baseValue(name: string): [string, WasmType] {
    const operand = { kind: "name", name } as const;
    const type = TYPES.get(this.context.scope.declaration(name)?.type ?? "");
    if (!type) return this.constantNamed(operand);
    const unsigned = integerType(type.bits);
    return [this.readName(operand, unsigned), unsigned.wasm];
  }

  /** A special register's value, or the address of a variable or function. */
  private constantNamed({ name, component }: NameOperand): [string, WasmType] {
    const special = specialRegister(this, name, component);
    if (special) return special;
    if (component) this.malformed(`uses ${name}.${component}, which is no element`);
    const placement = this.context.scope.placement(name);
    if (placement) return this.addressOf(placement);
    const pointer = this.context.translation.module.functionPointer(name);
    return pointer === undefined ? this.unknown(name) : [wat.i64(pointer), "i64"];
  }

  private addressOf({ space, offset }: Placement): [string, WasmType] {
    if (space === "global") return [wat.i64(addressOf(offset)), "i64"];
    if (space !== "frame") return [wat.i32(offset), "i32"];
    const frame = `(i32.sub ${wat.FRAME_BASE} ${wat.THREAD_BASE})`;
    return [`(i32.add ${frame} ${wat.i32(offset - THREAD.stack)})`, "i32"];
  }

  private unknown(name: string): never {
    const declared =
      this.context.scope.declaration(name) ?? this.context.translation.module.declaration(name);
    if (!declared) this.malformed(`uses ${name}, which is not declared`);
    if (!TYPES.has(declared.type)) this.unsupported(`\`.${declared.type}\` variables such as ${name}`);
    this.malformed(
      declared.linkage === "extern"
        ? `uses ${name}, which the module does not define`
        : `cannot use ${name} there`,
    );
  }

  /** Sets a register; a wider one gets the value extended as `type` says. */
  write(ref: OperandRef, type: ValueType, value: string): void {
    const operand = this.use(ref);
    if (operand.kind === "sink") {
      this.builder.emit(`(drop ${value})`);
      return;
    }
    if (operand.kind !== "name" || operand.negated || operand.offset)
      this.malformed("needs a register for its result");
    const register = this.register(operand, type) ?? this.unknown(operand.name);
    this.builder.set(register, wat.recast(value, type.wasm, register.wasm, type.signed));
    if (this.step !== undefined) this.traceResult(this.context.translation.steps[this.step], register);
  }

  /** Tells a tracer, if there is one, that the thread is at this instruction. */
  traceStep(): void {
    const { traced, steps, debug } = this.context.translation;
    if (!traced) return;
    this.step ??= steps.push(new TracedStep(this)) - 1;
    this.silent = debug?.select?.(steps[this.step]) === false;
    this.trace("step", this.step, wat.FRAME_BASE);
  }

  /** Its step, if a tracer hears of it. */
  get traced(): Step | undefined {
    return this.step === undefined || this.silent ? undefined : this.context.translation.steps[this.step];
  }

  private traceResult({ results }: Step, register: Register): void {
    const { id, wasm } = register;
    const value = this.builder.get(register);
    results.push(id);
    const high = `(i32.wrap_i64 (i64.shr_u ${wat.recast(value, wasm, "i64")} ${wat.i64(32)}))`;
    this.trace("result", id, wat.recast(value, wasm, "i32"), isWide(wasm) ? high : undefined);
  }

  /** Appends a record for a tracer, if there is one. `value` and `extra` are code. */
  trace(kind: TracedEvent, index: number, value: string, extra?: string): void {
    const { traced, debug } = this.context.translation;
    if (!traced || this.silent) return;
    if (debug) {
      debug.report(this.builder, kind, index, value, extra);
      return;
    }
    if (extra) this.append(wat.i64(TRACED.extra << KIND_SHIFT), wat.LANE, extra);
    this.append(wat.i64((index << SITE_SHIFT) | (TRACED[kind] << KIND_SHIFT)), wat.LANE, value);
  }

  faultSite(cause: FaultSite["cause"]): number {
    return this.context.translation.faultSites.push({ position: this.position, cause }) - 1;
  }

  faultIf(condition: string, site: number): void {
    this.builder.emit(wat.faultWhen(condition, site));
  }

  /** Whether this instruction leaves records for an observer. */
  get observed(): boolean {
    return this.context.translation.observed && !this.instruction.inserted;
  }

  /** Appends a record to the trace. `value` is code. */
  record(site: SiteFacts, value: string, { offset = 0, flags = 0, variableFlags }: RecordExtras = {}): void {
    const { translation } = this.context;
    const defaults = { bytes: 0, order: "weak", scope: "device" } as const;
    const library = translation.module.isLibraryCode(this.instruction);
    const index = translation.sites.push({ ...defaults, ...site, ...this.position, library }) - 1;
    // The constant part is kept apart, so that records from one base share the work on the rest.
    const fixed = wat.i64((BigInt(offset) << 32n) + BigInt((index << SITE_SHIFT) | flags));
    this.append(fixed, variableFlags ? `(i32.or ${wat.LANE} ${variableFlags})` : wat.LANE, value);
  }

  private append(fixed: string, head: string, value: string): void {
    const variable = `(i64.or (i64.extend_i32_u ${head}) (i64.shl (i64.extend_i32_u ${value}) ${wat.i64(32)}))`;
    this.builder.trace(`(i64.add ${variable} ${fixed})`);
  }

  markPolling(): void {
    if (!this.instruction.inserted) this.builder.block.polls = true;
  }

  /** Puts a value in the thread's mailbox, at a 32-bit word. */
  send(word: number, wasm: WasmType, value: string): void {
    const offset = THREAD.mailbox + 4 * word;
    this.builder.outlined(
      () => this.builder.emit(`(${wasm}.store offset=${offset} ${wat.THREAD_BASE} ${value})`),
      () => ({ kind: "send", offset, value }),
    );
  }

  receive(word: number, wasm: WasmType = "i32"): string {
    return `(${wasm}.load offset=${THREAD.mailbox + 4 * word} ${wat.THREAD_BASE})`;
  }

  /** Yields to the scheduler; what is emitted next runs once `gate`, if any, has let the thread through. */
  suspend(gate?: Gate): void {
    const resume = this.builder.fallInto();
    resume.standsAlone = true;
    resume.gate = gate;
  }
}
