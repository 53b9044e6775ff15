// One call into a library whose CUDA runtime is ours.
import { type FloatBits, MOST_ARGUMENTS, type TrackedLibrary } from "../../cudart/index.ts";
import type { Ledger } from "../../ledger/index.ts";
import { requireReach, session } from "../../runtime/index.ts";
import { koffi } from "../../support/koffi.ts";
import { regionOf } from "../memory/array.ts";
import { queueOf } from "../streams/options.ts";
import { Stream } from "../streams/stream.ts";
import { checkingArguments, type LibraryArgument, type LibraryFunction } from "./arguments.ts";
import { hold } from "./borrow.ts";
import { beginCall, isArray } from "./call.ts";
import type { CType, Prototype } from "./prototype.ts";

const register = new DataView(new ArrayBuffer(8));

function isFloat(type: CType): boolean {
  return type.kind === "scalar" && type.dtype.startsWith("float");
}

/** An argument as a register holds it. */
function toBits(
  value: Exclude<LibraryArgument, string>,
  type: CType,
  { driver }: Ledger,
): bigint | FloatBits {
  if (type.kind === "scalar" && isFloat(type)) {
    register[type.bytes === 4 ? "setFloat32" : "setFloat64"](0, Number(value), true);
    return { float: register.getBigUint64(0, true) };
  }
  if (value instanceof Stream) return queueOf(value).handle;
  if (isArray(value)) {
    const { resource, address, offset } = regionOf(value);
    return resource.hostAddress === 0n ? address : resource.hostAddress + BigInt(offset);
  }
  return ArrayBuffer.isView(value) ? driver.hostAddress(value) : BigInt.asUintN(64, BigInt(value ?? 0));
}

function fromBits(bits: bigint, type: CType): unknown {
  if (type.kind === "void") return undefined;
  if (type.kind !== "scalar") {
    const isText = type.kind === "pointer" && type.anyByte;
    return bits === 0n ? null : isText ? koffi().decode.string(bits) : bits;
  }
  register.setBigUint64(0, bits, true);
  if (isFloat(type)) return register[type.bytes === 4 ? "getFloat32" : "getFloat64"](0, true);
  if (type.dtype === "bool") return register.getUint8(0) !== 0;
  const integer = BigInt[type.dtype.startsWith("int") ? "asIntN" : "asUintN"](8 * type.bytes, bits);
  return type.bytes === 8 ? integer : Number(integer);
}

export function trackedFunction(library: TrackedLibrary, prototype: Prototype): LibraryFunction {
  const { name, result, parameters } = prototype;
  if (parameters.length > MOST_ARGUMENTS)
    throw new TypeError(`Cannot bind ${name}: it has more than ${MOST_ARGUMENTS} parameters.`);
  const fn = library.symbol(name);
  return checkingArguments(prototype, (given) => {
    const args = given.map((value) => (typeof value === "string" ? Buffer.from(`${value}\0`) : value));
    const arrays = args.filter(isArray);
    const stream = args.find((value) => value instanceof Stream);
    const waits = !stream && !(session.lending && arrays.length === 0);
    const context = waits || stream ? beginCall(arrays, stream) : session.context();
    const regions = arrays.map((array) => regionOf(array));
    for (const { resource } of regions) requireReach(context, resource, name, name);
    for (const { resource } of regions) resource.stored = true;
    const job = {
      fn,
      args: args.map((value, index) => toBits(value, parameters[index].type, context.ledger)),
      returnsFloat: isFloat(result),
    };
    try {
      // The result may point into an argument, so the job keeps those alive until it has been read.
      return fromBits(library.call(name, Object.assign(job, { kept: args }), context, waits), result);
    } finally {
      const queue = stream && queueOf(stream);
      if (queue?.alive && !context.ledger.poison)
        hold(regions, queue, { kind: "foreign", label: name, internal: true });
    }
  });
}
