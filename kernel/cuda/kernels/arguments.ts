import type {
  ArrayType,
  Field,
  HandleType,
  OpaqueType,
  PointerType,
  Signature,
  StructType,
  ValueType,
} from "../../compiler/index.ts";
import { bytesOf, ParameterBlock, type Reference } from "../../runtime/index.ts";
import { resourceOf } from "../lifetimes/handle.ts";
import { type CudaArray, regionOf } from "../memory/array.ts";
import { isTypedArray, TYPES, type TypeInfo } from "../memory/dtypes.ts";
import { ArrayPointer } from "../memory/pointer.ts";
import { byteOffsetOf } from "../memory/views.ts";
import type { Subject } from "./refusals.ts";
import * as refuse from "./refusals.ts";
import { bitFieldWriter, integerWriter, scalarWriter, type Writer } from "./scalars.ts";
import { type DeclaredTypes, StructSizes } from "./struct-sizes.ts";

/** Besides its own element: text for `char*`, complex numbers for `float2*`, and records as large as a vector. */
export function alsoTakes({ element, lanes, anyByte }: PointerType, given: TypeInfo): boolean {
  if (element === null || (anyByte && given === TYPES.uint8)) return true;
  const bytes = TYPES[element].bytes * lanes;
  if (given.category === "complex")
    return lanes === 2 && element.startsWith("float") && given.bytes === bytes;
  return given.category === "struct" && lanes > 1 && given.bytes === bytes;
}

function spelled(type: ValueType): string {
  if (type.kind === "scalar") return type.dtype;
  if (type.kind === "array") return `${type.length} × ${spelled(type.element)}`;
  if (type.kind === "pointer") return `${type.element ?? type.struct?.name ?? "void"}*`;
  return type.kind === "struct" ? type.name : type.kind;
}

/** The fields of a union share bytes, so giving one excuses the others. */
function overlap(a: Field, b: Field): boolean {
  return !a.bits && !b.bits && a.offset < b.offset + b.type.bytes && b.offset < a.offset + a.type.bytes;
}

const ANY_POINTER: PointerType = { kind: "pointer", bytes: 8, element: null, lanes: 1, readonly: false };

/** A parameter block, and the conversion of arguments into it. */
export class Arguments extends ParameterBlock {
  readonly #signature: Signature;
  readonly #view: DataView;
  readonly #writers: Writer[];
  readonly #structSizes: StructSizes;

  constructor(signature: Signature, declaredTypes?: DeclaredTypes) {
    super(signature.parameterBytes);
    this.#structSizes = new StructSizes(signature, declaredTypes);
    this.#signature = signature;
    this.#view = new DataView(this.bytes.buffer);
    this.#writers = signature.parameters.map(({ name, declared, type, offset }) =>
      this.#writer(type, offset, { kernel: signature.name, path: name, declared }),
    );
  }

  write(args: readonly unknown[]): void {
    const writers = this.#writers;
    if (args.length !== writers.length) throw refuse.wrongCount(this.#signature, args.length);
    for (let index = 0; index < writers.length; index++) writers[index](args[index]);
  }

  #writer(type: ValueType, offset: number, subject: Subject): Writer {
    switch (type.kind) {
      case "scalar":
        return scalarWriter(this.#view, offset, type, subject);
      case "pointer":
        return this.#pointer(type, offset, subject);
      case "struct":
        return this.#struct(type, offset, subject);
      case "array":
        return this.#array(type, offset, subject);
      case "opaque":
        return this.#opaque(type, offset, subject);
      default:
        return this.#handle(type, offset, subject);
    }
  }

  #pointer(
    type: PointerType,
    offset: number,
    subject: Subject,
    reference: Reference = this.addReference(offset, !type.readonly),
  ): Writer {
    const view = this.#view;
    const element = type.element && TYPES[type.element];
    /** Whether the next launch with the same array has nothing to write or to say. */
    let settled = false;
    return (value) => {
      let region = regionOf(value);
      // A loop passes the same arrays again and again, and their addresses are in the block already.
      if (region !== undefined && region === reference.region && settled) return;
      let displacement = 0;
      if (value instanceof ArrayPointer) {
        const whole = regionOf(value.array as CudaArray);
        displacement = byteOffsetOf(whole, value.offset);
        region = whole;
      }
      if (region === undefined) {
        if (value !== null) throw refuse.notAnArray(subject, type, value);
        view.setBigUint64(offset, 0n, true);
      } else {
        if (region.layout.type !== element && !alsoTakes(type, region.layout.type))
          throw refuse.wrongElement(subject, type, value);
        if (!region.mapped) throw refuse.notMapped(subject, region);
        const fits = this.#structSizes.check(region, type, offset, subject);
        view.setBigUint64(
          offset,
          displacement === 0 ? region.address : region.address + BigInt(displacement),
          true,
        );
        settled = fits && displacement === 0;
      }
      reference.region = region;
      reference.displacement = displacement;
      reference.resource = region?.resource;
    };
  }

  /** A bigint is a handle from `cuda.driver`. */
  #handle(
    { kind }: HandleType,
    offset: number,
    subject: Subject,
    reference: Reference = this.addReference(offset, false),
  ): Writer {
    const writeHandle = integerWriter(this.#view, offset, 8, [0n, 2n ** 64n - 1n], subject);
    const wanted =
      kind === "texture"
        ? "a texture, from cuda.texture(array)"
        : "a surface object, from cuda.driver.cuSurfObjectCreate";
    return (value) => {
      const resource = resourceOf(value);
      if (resource?.kind !== kind && typeof value !== "bigint")
        throw refuse.wrongType(subject, wanted, value);
      writeHandle(resource?.handle ?? value);
      reference.resource = resource;
      reference.region = undefined;
    };
  }

  #array(type: ArrayType, offset: number, subject: Subject): Writer {
    const { element, length } = type;
    const writers = Array.from({ length }, (_, index) =>
      this.#writer(element, offset + index * element.bytes, {
        ...subject,
        path: `${subject.path}[${index}]`,
        declared: spelled(element),
      }),
    );
    return (value) => {
      if (!Array.isArray(value) && !isTypedArray(value))
        throw refuse.wrongType(subject, `a list of ${length}`, value);
      if (value.length !== length)
        throw refuse.outOfRange(subject, `a list of ${length}`, value, `That has ${value.length}.`);
      for (let index = 0; index < length; index++) writers[index](value[index]);
    };
  }

  #struct(type: StructType, offset: number, subject: Subject): Writer {
    const { fields, vector } = type;
    const names = fields.map(({ name }) => name);
    const firstReference = this.references.length;
    const writers = fields.map(({ name, offset: at, type: member, bits }) => {
      const part = { ...subject, path: `${subject.path}.${name}`, declared: spelled(member) };
      if (bits && member.kind === "scalar")
        return bitFieldWriter(this.#view, offset + at, member, bits, part);
      return this.#writer(member, offset + at, part);
    });
    const references = this.references.slice(firstReference);
    return (value) => {
      if (vector && Array.isArray(value) && value.length === fields.length) {
        for (let index = 0; index < fields.length; index++) writers[index](value[index]);
        return;
      }
      if (
        typeof value !== "object" ||
        value === null ||
        Symbol.iterator in value ||
        resourceOf(value) ||
        value instanceof ArrayPointer
      ) {
        throw refuse.wrongType(subject, `an object, { ${names.join(", ")} }`, value);
      }
      const record = value as Record<string, unknown>;
      for (const key in record)
        if (!names.includes(key)) throw refuse.wrongFields(subject, `has no field \`${key}\``, names);
      this.bytes.fill(0, offset, offset + type.bytes);
      for (const reference of references) reference.resource = reference.region = undefined;
      for (let index = 0; index < fields.length; index++) {
        if (record[names[index]] !== undefined) writers[index](record[names[index]]);
        else if (!isExcused(fields[index], fields, record))
          throw refuse.wrongFields(subject, `needs its field \`${names[index]}\``, names);
      }
    };
  }

  /** Only the size is known, so a value must say what it is: an array, a texture, a number or its exact bytes. */
  #opaque(type: OpaqueType, offset: number, subject: Subject): Writer {
    const { bytes, hint } = type;
    const reference = this.addReference(offset, true);
    const pointer = this.#pointer(ANY_POINTER, offset, subject, reference);
    const texture = this.#handle({ kind: "texture", bytes: 8 }, offset, subject, reference);
    const wrongSize = (value: unknown, why: string) =>
      refuse.wrongType(subject, `${bytes} bytes`, value, why);
    const number = this.#opaqueNumber(type, offset, subject);
    const canBeAddress = bytes === 8 && hint !== "float";
    return (value) => {
      reference.resource = reference.region = undefined;
      if (canBeAddress && (value === null || regionOf(value) || value instanceof ArrayPointer))
        pointer(value);
      else if (canBeAddress && resourceOf(value)) texture(value);
      else if (!isTypedArray(value)) number(typeof value === "boolean" ? Number(value) : value);
      else if (value.byteLength === bytes && !(bytes === 8 && hint === "integer"))
        this.bytes.set(bytesOf(value), offset);
      else throw wrongSize(value, canBeAddress ? refuse.HOST_MEMORY_HINT : `That has ${value.byteLength}.`);
    };
  }

  #opaqueNumber({ bytes, hint }: OpaqueType, offset: number, subject: Subject): Writer {
    const dtype = bytes === 4 ? "float32" : "float64";
    if (hint === "float") return scalarWriter(this.#view, offset, { kind: "scalar", bytes, dtype }, subject);
    const count = 1n << BigInt(8 * Math.min(bytes, 8));
    const integer = integerWriter(this.#view, offset, bytes, [-count / 2n, count - 1n], subject);
    return (value) => {
      if ([1, 2, 4, 8].includes(bytes) && (hint || typeof value === "bigint" || Number.isInteger(value)))
        integer(value);
      else throw refuse.wrongType(subject, `${bytes} bytes`, value, refuse.UNKNOWN_TYPE_HINT);
    };
  }
}

function isExcused(field: Field, fields: Field[], record: Record<string, unknown>): boolean {
  return fields.some((other) => record[other.name] !== undefined && overlap(field, other));
}

/** The arguments with each array and texture replaced, inside structs and lists too. */
export function mapResources(args: readonly unknown[], replace: (resource: object) => unknown): unknown[] {
  const map = (value: unknown): unknown => {
    if (typeof value !== "object" || value === null || isTypedArray(value)) return value;
    if (resourceOf(value)) return replace(value);
    if (value instanceof ArrayPointer)
      return new ArrayPointer(replace(value.array) as CudaArray, value.offset);
    if (Array.isArray(value)) return value.map(map);
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, map(member)]));
  };
  return args.map(map);
}
