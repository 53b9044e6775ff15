import type { ElementType } from "../capture/model.ts";
import type { Pointer } from "../model.ts";
import { arrayType, type CppType, innermost } from "./types.ts";

/** A variable in memory. */
export interface Region {
  name: string;
  type: CppType;
  address: bigint;
  /** Nothing describes it, and its type is a row of bytes. */
  untyped?: boolean;
}

/** How far an address is outside a region: negative within it, and 0 just past its end. */
function distanceTo({ address: start, type }: Region, address: bigint): bigint {
  return address < start ? start - address : address - start - BigInt(type.bytes);
}

export function regionAt(regions: readonly Region[], address: bigint): Region | undefined {
  return regions.find((region) => distanceTo(region, address) < 0n);
}

/** The one that an address is in, or else the nearest within `reach` bytes. Only an array can be overrun. */
export function regionNear(regions: readonly Region[], address: bigint, reach: number): Region | undefined {
  const near = regions.filter((each) => each.type.kind === "array" && distanceTo(each, address) <= reach);
  return (
    regionAt(regions, address) ??
    near.sort((a, b) => Number(distanceTo(a, address) - distanceTo(b, address)))[0]
  );
}

/** An array's element, as far as a path into it needs. */
export function layoutOf({ name, bytes, members }: ElementType): CppType {
  if (!members) return { kind: "opaque", name, bytes };
  const typeOf = (type: ElementType, length?: number): CppType =>
    length === undefined ? layoutOf(type) : arrayType(layoutOf(type), length);
  return {
    kind: "struct",
    name,
    bytes,
    members: members.map(({ type, length, ...place }) => ({ ...place, type: typeOf(type, length) })),
  };
}

/** The subscripts and members that lead to something of `bytes` at an offset. */
export function pathTo(type: CppType, offset: number, bytes: number): string {
  if (offset === 0 && type.bytes <= bytes && (type.kind !== "array" || type.element.bytes < bytes)) return "";
  if (type.kind === "array" && type.element.bytes > 0) {
    const index = Math.floor(offset / type.element.bytes);
    return `[${index}]${pathTo(type.element, offset - index * type.element.bytes, bytes)}`;
  }
  const members = type.kind === "struct" ? type.members : [];
  const member = members.find((each) => each.offset <= offset && offset < each.offset + each.type.bytes);
  if (member) return `.${member.name}${pathTo(member.type, offset - member.offset, bytes)}`;
  return offset === 0 ? "" : ` + ${offset} bytes`;
}

export function pointerInto(
  { name, type, address: start }: Region,
  address: bigint,
  target: CppType,
): Pointer {
  const bytes = Number(address - start);
  const offset = Math.floor(bytes / (innermost(type).bytes || 1));
  // A pointer to a vector may lead into an array of scalars, which it is not the whole of.
  const path =
    name +
    pathTo(
      type,
      bytes,
      target.kind === "array" ? target.bytes : Math.min(target.bytes, innermost(type).bytes),
    );
  return { array: name, offset, address, ...(path !== `${name}[${offset}]` && { path }) };
}
