import type { Operand, PtxFunction, Variable } from "../../../ptx/index.ts";
import { alignUp, callParts, variableBytes } from "../../../ptx/index.ts";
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
  op.trace("extra", 0, source);
  op.trace("copy", bytes, target);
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
function inFrame(op: Lowering, operand: Operand): { offset: number; bytes: number } | undefined {
  const placement = operand.kind === "name" ? op.context.scope.placement(operand.name) : undefined;
  return placement?.space === "frame" ? placement : undefined;
}

const typeOf = (op: Lowering, { type }: Variable): ValueType =>
  TYPES.get(type) ?? op.unsupported(`\`.${type}\` arguments`);

function readArgument(op: Lowering, operand: Operand, type: ValueType): string {
  const variable = inFrame(op, operand);
  return variable ? load(type, FRAME_BASE, variable.offset) : op.read(operand, type);
}

function callSystem(op: Lowering, name: string, results: Operand[], args: Operand[]): void {
  if (DEVICE_RUNTIME.test(name)) op.unsupported(`dynamic parallelism or the device runtime (${name})`);
  const call = Object.hasOwn(SYSTEM_CALLS, name) ? SYSTEM_CALLS[name] : undefined;
  if (!call) op.malformed(`calls ${name}, which the module does not define`);
  if (args.length < call.params.length) op.malformed(`gives ${name} too few arguments`);
  const { machine } = op.context.translation.module;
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
  const variable = results[0] && inFrame(op, results[0]);
  if (variable) op.builder.emit(store(call.result, FRAME_BASE, variable.offset, result));
  else op.write(results[0] ?? { kind: "sink" }, call.result, result);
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
  op.operand(Math.max(instruction.operands.length - 1, 0));
  const { results, callee, args, prototype } = callParts(instruction);
  const direct = op.context.translation.module.function(callee);
  const isPointer = op.context.scope.register(callee) !== undefined;
  if (!isPointer && !direct?.body) {
    callSystem(op, callee, results, args);
    return;
  }
  if (direct?.entry) op.malformed("cannot call a kernel");
  const [signature, target] =
    direct && !isPointer ? [direct, { name: direct.name }] : indirect(op, callee, prototype);
  if (args.length !== signature.params.length || results.length > signature.results.length) {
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
    const source = inFrame(op, args[index]);
    if (source) copy(op, CALLEE_FRAME, offset, FRAME_BASE, source.offset, Math.min(bytes, source.bytes));
    else
      builder.emit(
        store(typeOf(op, variable), CALLEE_FRAME, offset, op.read(args[index], typeOf(op, variable))),
      );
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
    const place = inFrame(op, result);
    if (place) copy(op, FRAME_BASE, place.offset, CALLEE_FRAME, offset, Math.min(bytes, place.bytes));
    else op.write(result, typeOf(op, variable), load(typeOf(op, variable), CALLEE_FRAME, offset));
  }
}

export function lowerReturn({ builder, scope, fn }: FunctionContext): void {
  for (const { variable, offset, isResult } of scope.passedInRegisters) {
    const register = isResult && scope.register(variable.name);
    if (register)
      builder.emit(`(${register.wasm}.store offset=${offset} ${FRAME_BASE} ${builder.get(register)})`);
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
