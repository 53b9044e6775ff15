import { inspect } from "node:util";
import { countOf } from "../../support/shapes.ts";
import { show, wholeNumber } from "../../support/validate.ts";
import { type Member, type StructDType, type StructFields, structTypes, typeOf } from "./dtypes.ts";

function roundUp(bytes: number, alignment: number): number {
  return Math.ceil(bytes / alignment) * alignment;
}

/** The greatest alignment among them. */
export function widest(members: Member[]): number {
  return Math.max(...members.map(({ type }) => type.alignment));
}

function shapeOf([, first, ...rest]: readonly unknown[], name: string): number[] {
  const checked = (length: unknown): number =>
    wholeNumber(length, `The length of member ${name}`, 1, 2 ** 24);
  const shape = [first, ...rest].map(checked);
  checked(countOf(shape));
  return shape;
}

/**
 * A dtype with the layout that C gives a struct of these members, in this order. A member is a dtype,
 * another struct, or a fixed array: `[dtype, length]`, `[dtype, rows, columns]` and so on.
 * A struct that a `%%cuda` cell defines needs no such call: its name is a dtype.
 *
 * @example const Particle = cuda.struct({ position: ["float32", 3], id: "uint32" });
 */
export function struct<const Fields extends StructFields>(fields: Fields): StructDType<Fields> {
  if (
    typeof fields !== "object" ||
    fields === null ||
    Array.isArray(fields) ||
    Object.keys(fields).length === 0
  ) {
    throw new TypeError(`struct needs its members, such as { x: "float32" }, but got ${show(fields)}`);
  }
  let end = 0;
  const members = Object.entries(fields).map(([name, field]): Member => {
    // JavaScript would move a key such as "0" to the front, and with it the member.
    if (!/^[A-Za-z_]\w*$/.test(name))
      throw new TypeError(`A member's name must be a C identifier, but one is ${show(name)}`);
    const type = typeOf(Array.isArray(field) ? field[0] : field, `The type of member ${name}`);
    const shape = Array.isArray(field) ? shapeOf(field, name) : undefined;
    const length = shape && countOf(shape);
    const offset = roundUp(end, type.alignment);
    end = offset + type.bytes * (length ?? 1);
    return { name, type, offset, shape, length };
  });
  const alignment = widest(members);
  return laidOut(members, roundUp(end, alignment), alignment, fields) as StructDType<Fields>;
}

/** Structs with one name can be copied into each other, so it tells of any padding or packing that is not C's usual. */
function nameOf(members: Member[], bytes: number): string {
  let end = 0;
  const declared = members.map(({ name, type, shape, length = 1, offset }) => {
    const place = offset === roundUp(end, type.alignment) ? "" : ` at ${offset}`;
    end = offset + type.bytes * length;
    return `${name}: ${type.name}${shape ? `[${shape.join("][")}]` : ""}${place}`;
  });
  const isUsual = bytes === roundUp(end, widest(members));
  return `{ ${declared.join(", ")} }${isUsual ? "" : ` in ${bytes} bytes`}`;
}

function fieldsOf(members: Member[]): StructFields {
  return Object.fromEntries(
    members.map(({ name, type: { dtype }, shape }) => [
      name,
      shape ? [dtype, shape[0], ...shape.slice(1)] : dtype,
    ]),
  );
}

/** A dtype whose members lie where they are said to, in rising order. */
export function laidOut(
  members: Member[],
  bytes: number,
  alignment: number,
  fields: StructFields = fieldsOf(members),
): StructDType {
  const name = nameOf(members, bytes);
  const offsets = Object.freeze(Object.fromEntries(members.map((member) => [member.name, member.offset])));
  const dtype: StructDType = {
    fields: Object.freeze({ ...fields }),
    offsets,
    byteLength: bytes,
    alignment,
  };
  const shown = { value: (): string => `struct ${name}` };
  Object.freeze(Object.defineProperties(dtype, { toString: shown, [inspect.custom]: shown }));
  structTypes.set(dtype, {
    dtype,
    name,
    category: "struct",
    bytes,
    alignment,
    Raw: Uint8Array,
    Host: Uint8Array,
    members,
  });
  return dtype;
}
