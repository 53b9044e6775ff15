import type { Operand, PtxFunction, Variable } from "../../../ptx/index.ts";
import { alignUp, callParts, typeBytes, variableBytes } from "../../../ptx/index.ts";
import { FRAME } from "../layout.ts";
import type { Ending } from "../translate/code.ts";
import type { FunctionContext, Handlers, Lowering } from "../translate/lowering.ts";
import { integerType, TYPES, U64, type ValueType } from "../translate/types.ts";
import { FRAME_BASE, i32, load, store, THREAD_BASE } from "../translate/wat.ts";
import { hosted } from "./helpers.ts";
import { SYSTEM_CALLS } from "./system-calls.ts";

type Signature = Pick<PtxFunction, "results" | "params">;

/** The frame of the function being called lies just above the caller's. */
const CALLEE_FRAME = "(local.get $top)";
const SYSTEM_CALL_COST = 1000;
const DEVICE_RUNTIME = /^_*cuda[A-Z]/;

function copy(
  op: Lowering,
  to: string,
  toOffset: number,
  from: string,
  fromOffset: number,
  bytes: number,
): void {
  const [target, source] = [`(i32.add ${to} ${i32(toOffset)})`, `(i32.add ${from} ${i32(fromOffset)})`];
  op.trace("copy", bytes, target, source);
  if (bytes > 64) {
    op.builder.emit(`(memory.copy ${target} ${source} ${i32(bytes)})`);
    return;
  }
  for (let done = 0; done < bytes; ) {
    const size = Math.min(8, 2 ** Math.floor(Math.log2(bytes - done)));
    const type = integerType(8 * size);
    op.builder.emit(store(type, to, toOffset + done, load(type, from, fromOffset + done)));
    done += size;
  }
}

/** An argument or result is a `.param` variable in the caller's frame, or else a register or constant. */
function inFrame(op: Lowering, operand: Operand, bytes: number): number | undefined {
  if (operand.kind !== "name" || op.context.scope.declaration(operand.name)) return undefined;
  const name = op.symbol(operand);
  const placement = op.context.scope.placement(name);
  if (placement?.space !== "frame" || !placement.parameter)
    op.malformed(`passes ${name}, which is neither a register nor a \`.param\` of its own`);
  if (placement.bytes !== bytes) op.malformed(`passes ${name}, of ${placement.bytes} bytes, for ${bytes}`);
  return placement.offset;
}

const typeOf = (op: Lowering, { type }: Pick<Variable, "type">): ValueType =>
  TYPES.get(type) ?? op.unsupported(`\`.${type}\` arguments`);

/** How registers fill a parameter. Only the sizes have to agree: a vector may stand for a wider scalar, or the reverse. */
function inRegisters(
  op: Lowering,
  operand: Operand,
  formal: Variable,
): { element: Operand; type: ValueType; at: number }[] {
  const declared = operand.kind === "name" ? op.context.scope.declaration(operand.name) : undefined;
  const type = typeOf(op, declared ?? formal);
  const elements = op.elements(operand);
  const fits =
    elements.length * typeBytes(type.name) === variableBytes(formal) && formal.dimensions.length === 0;
  if (!fits) op.malformed(`has an argument or result that does not match ${formal.name}`);
  return elements.map((element, index) => ({ element, type, at: index * typeBytes(type.name) }));
}

function readArgument(op: Lowering, operand: Operand, type: ValueType): string {
  const offset = inFrame(op, operand, type.bits / 8);
  return offset === undefined ? op.read(operand, type) : load(type, FRAME_BASE, offset);
}

function callSystem(op: Lowering, name: string, results: Operand[], args: Operand[]): void {
  if (DEVICE_RUNTIME.test(name)) op.unsupported(`dynamic parallelism or the device runtime (${name})`);
  const call = Object.hasOwn(SYSTEM_CALLS, name) ? SYSTEM_CALLS[name] : undefined;
  if (!call) op.malformed(`calls ${name}, which the module does not define`);
  if (args.length !== call.params.length) op.malformed(`does not match the parameters of ${name}`);
  const { module, debug } = op.context.translation;
  const { machine } = module;
  const { position } = op;
  const callee = hosted(
    ["i32", ...call.params.map(({ wasm }) => wasm)],
    call.result.wasm,
    (thread: number, ...values: bigint[]) =>
      call.run({ machine, thread, position }, ...values.map((value) => BigInt.asUintN(64, BigInt(value)))),
    SYSTEM_CALL_COST,
  );
  const result = op.builder.call(
    callee,
    THREAD_BASE,
    ...call.params.map((type, index) => readArgument(op, args[index], type)),
  );
  const [target = { kind: "sink" } as const] = results;
  const offset = inFrame(op, target, call.result.bits / 8);
  if (offset === undefined) op.write(target, call.result, result);
  else op.builder.emit(store(call.result, FRAME_BASE, offset, result));
  if (debug && call.endsThread) op.builder.end({ kind: "exit", targets: [] });
}

function indirect(op: Lowering, pointer: string, described?: string): [Signature, { pc: string }] {
  const { translation, flat } = op.context;
  const candidates = translation.module.calleesOf(op.instruction);
  const listed = flat.targets.find(({ name }) => name === described)?.targets[0];
  const signature =
    flat.prototypes.find(({ name }) => name === described) ??
    translation.module.function(listed ?? translation.module.firstInTable(described) ?? "") ??
    op.malformed("needs a prototype or a list of targets");
  const names = new Map(candidates.map(({ name }) => [translation.module.functionPointer(name), name]));
  const lookUp = hosted(["i64"], "i32", (address: bigint) => translation.entryOf(names.get(address) ?? ""));
  const pc = op.builder.hold("i32", op.builder.call(lookUp, op.read({ kind: "name", name: pointer }, U64)));
  op.faultIf(`(i32.lt_s ${pc} ${i32(0)})`, op.faultSite({ kind: "bad-callee" }));
  return [signature, { pc }];
}

function call(op: Lowering): void {
  const { builder, instruction } = op;
  op.modifiers.take("uni");
  const { results, args } = callParts(instruction);
  const [named, described] = instruction.operands.filter(({ kind }) => kind === "name");
  const callee = op.symbol(named ?? op.malformed("needs a function"));
  const direct = op.context.translation.module.function(callee);
  const isPointer = op.context.scope.register(callee) !== undefined;
  if (!isPointer && !direct?.body) {
    callSystem(op, callee, results, args);
    return;
  }
  if (direct?.entry) op.malformed("cannot call a kernel");
  const [signature, target] =
    direct && !isPointer
      ? [direct, { name: direct.name }]
      : indirect(op, callee, described && op.symbol(described));
  if (args.length !== signature.params.length || results.length !== signature.results.length) {
    op.malformed(`does not match the parameters of ${callee}`);
  }
  let end: number = FRAME.arguments;
  const [resultSlots, argumentSlots] = [signature.results, signature.params].map((variables) =>
    variables.map((variable) => {
      const offset = alignUp(end, FRAME.slot);
      end = offset + variableBytes(variable);
      return { variable, offset, bytes: end - offset };
    }),
  );
  for (const [index, { variable, offset, bytes }] of argumentSlots.entries()) {
    const source = inFrame(op, args[index], bytes);
    if (source !== undefined) copy(op, CALLEE_FRAME, offset, FRAME_BASE, source, bytes);
    else
      for (const { element, type, at } of inRegisters(op, args[index], variable))
        builder.emit(store(type, CALLEE_FRAME, offset + at, op.read(element, type)));
  }
  const resume = builder.newBlock();
  const ending: Ending = {
    kind: "call",
    callee: target,
    site: op.faultSite({ kind: "stack-overflow" }),
    targets: [resume],
  };
  builder.end(ending, resume);
  op.traceStep();
  for (const [index, result] of results.entries()) {
    const { variable, offset, bytes } = resultSlots[index];
    const place = inFrame(op, result, bytes);
    if (place !== undefined) copy(op, FRAME_BASE, place, CALLEE_FRAME, offset, bytes);
    else if (result.kind !== "sink")
      for (const { element, type, at } of inRegisters(op, result, variable))
        op.write(element, type, load(type, CALLEE_FRAME, offset + at));
  }
}

export function lowerReturn({ builder, scope, fn }: FunctionContext): void {
  for (const { register, type, offset, isResult } of scope.passedInRegisters) {
    if (isResult) builder.emit(store(type, FRAME_BASE, offset, builder.get(register)));
  }
  builder.end({ kind: fn.isKernel ? "exit" : "return", targets: [] });
}

export const CALLS: Handlers = {
  call,
  ret(op) {
    op.modifiers.take("uni");
    lowerReturn(op.context);
  },
};
