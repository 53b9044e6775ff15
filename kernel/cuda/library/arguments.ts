import type { PointerType, ScalarType } from "../../compiler/index.ts";
import { requireAttached } from "../../runtime/index.ts";
import { plural } from "../../support/format.ts";
import { alsoTakes } from "../kernels/arguments.ts";
import { outOfRange, type Subject, wrongElement, wrongType } from "../kernels/refusals.ts";
import { scalarWriter } from "../kernels/scalars.ts";
import { type CudaArray, regionOf } from "../memory/array.ts";
import { isTypedArray, TYPES, type TypeInfo, typeOfArray } from "../memory/dtypes.ts";
import { Stream } from "../streams/stream.ts";
import type { CParameter, CType, Prototype } from "./prototype.ts";

/** What a function of a loaded library takes. A bigint passes as a raw pointer or handle. */
export type LibraryArgument =
  number | bigint | boolean | string | null | ArrayBufferView | CudaArray | Stream;

/** 64-bit integers and pointers come back as bigints, a null pointer as `null`, and `char*` as a string. */
// biome-ignore lint/suspicious/noExplicitAny: the result's type is in a string of C.
export type LibraryFunction = (...args: LibraryArgument[]) => any;

/** Throws unless the value suits its parameter, since koffi would take almost anything. Arrays and streams stay as they are. */
export type Converter = (value: unknown) => LibraryArgument;

/** The type as koffi names it. */
export function koffiType(type: CType): string {
  if (type.kind === "scalar") return type.dtype;
  if (type.kind === "void") return "void";
  return type.kind === "pointer" && type.anyByte ? "const char*" : "void*";
}

function scalarConverter(type: ScalarType, subject: Subject): Converter {
  const validate = scalarWriter(new DataView(new ArrayBuffer(8)), 0, type, subject);
  return (value) => {
    validate(value);
    if (type.dtype === "bool") return Boolean(value);
    return type.dtype.startsWith("float") ? Number(value) : (value as number | bigint);
  };
}

function rawPointer(value: unknown, subject: Subject, wanted: string): bigint | null {
  if (value === null) return null;
  if (typeof value !== "bigint") throw wrongType(subject, wanted, value);
  if (BigInt.asUintN(64, value) !== value) throw outOfRange(subject, "a 64-bit address", value);
  return value === 0n ? null : value;
}

function pointerConverter(type: PointerType, subject: Subject): Converter {
  const takes = (given: TypeInfo): boolean =>
    (type.element && TYPES[type.element]) === given || alsoTakes(type, given);
  const wanted = `${type.anyByte ? "a string, " : ""}a device, pinned or typed array${type.element ? ` of ${type.element}` : ""}, an address or null`;
  return (value) => {
    const region = regionOf(value);
    if (region) {
      if (!takes(region.layout.type)) throw wrongElement(subject, type, value);
      region.touch();
      return value as CudaArray;
    }
    if (isTypedArray(value) && takes(typeOfArray(value))) {
      requireAttached(value, `${subject.kernel}'s \`${subject.path}\``);
      return value;
    }
    // C interfaces often declare a stream as `void*`, so that their header needs none of CUDA's.
    if (value instanceof Stream && type.element === null) return value;
    return typeof value === "string" && type.anyByte ? value : rawPointer(value, subject, wanted);
  };
}

function converterFor(functionName: string, { name, declared, type }: CParameter): Converter {
  const subject = { kernel: functionName, path: name, declared };
  if (type.kind === "scalar") return scalarConverter(type, subject);
  if (type.kind === "pointer") return pointerConverter(type, subject);
  return (value) => (value instanceof Stream ? value : rawPointer(value, subject, "a stream or null"));
}

/** A function that checks its arguments against a prototype before `call` gets them. */
export function checkingArguments(
  { name, parameters }: Prototype,
  call: (args: LibraryArgument[]) => unknown,
): LibraryFunction {
  const converters = parameters.map((parameter) => converterFor(name, parameter));
  return (...args) => {
    if (args.length !== parameters.length) {
      const list = parameters.map((parameter) => `${parameter.declared} ${parameter.name}`).join(", ");
      throw new TypeError(
        `${name}(${list}) takes ${plural(parameters.length, "argument")}, but got ${args.length}`,
      );
    }
    return call(converters.map((convert, index) => convert(args[index])));
  };
}
