import type { PointerType, Signature } from "../../compiler/index.ts";
import { plural } from "../../support/format.ts";
import { show } from "../../support/validate.ts";
import { regionOf } from "../memory/array.ts";
import { type ArrayRegion, isTypedArray } from "../memory/dtypes.ts";
import { ArrayPointer } from "../memory/pointer.ts";
import { prototypeOf } from "./names.ts";

/** A parameter, or a part of one, as errors name it. */
export interface Subject {
  kernel: string;
  /** `n`, `light.position.x`. */
  path: string;
  declared: string;
}

export function name({ kernel, path, declared }: Subject): string {
  return `${kernel}'s parameter \`${path}\` (${declared})`;
}

function shown(value: unknown): string {
  if (value instanceof ArrayPointer) return `a pointer into ${shown(value.array)}`;
  return regionOf(value)?.describe() ?? show(value);
}

export function wrongType(subject: Subject, wanted: string, value: unknown, hint?: string): TypeError {
  return new TypeError(
    `${name(subject)} takes ${wanted}, but got ${shown(value)}${hint ? `\n  ${hint}` : ""}`,
  );
}

export function outOfRange(subject: Subject, wanted: string, value: unknown, hint?: string): RangeError {
  return new RangeError(wrongType(subject, wanted, value, hint).message);
}

export function wrongFields(subject: Subject, problem: string, fields: string[]): TypeError {
  return new TypeError(`${name(subject)} ${problem}; its fields are ${fields.join(", ") || "none"}`);
}

export function wrongCount(signature: Signature, count: number): TypeError {
  const { name: kernel, parameters } = signature;
  return new TypeError(
    `${kernel} takes ${plural(parameters.length, "argument")} after the config, but got ${count}\n  ${prototypeOf(signature)}`,
  );
}

export const HOST_MEMORY_HINT =
  "That is host memory, which a kernel cannot reach. Copy it with cuda.toDevice(values), or use cuda.pinned(…, { mapped: true }).";

export const UNKNOWN_TYPE_HINT =
  "Its type is not known. Give its bytes in a typed array, such as Float32Array.of(2.5).";

const POINTER_TABLE_HINT =
  "It points to pointers. Pass their addresses: cuda.toDevice(BigUint64Array.from(arrays, (array) => array.address)).";

function takesPointers({ declared }: Subject): boolean {
  return /\*[^<>]*[*[]/.test(declared) && !declared.includes("(");
}

export function notAnArray(subject: Subject, type: PointerType, value: unknown): TypeError {
  const isHost = isTypedArray(value) || Array.isArray(value);
  const isTable = Array.isArray(value) && takesPointers(subject) && value.some(regionOf);
  const hint = isTable ? POINTER_TABLE_HINT : isHost ? HOST_MEMORY_HINT : undefined;
  return wrongType(
    subject,
    `a device array${type.element ? ` of ${type.element}` : ""}, or null`,
    value,
    hint,
  );
}

export function wrongElement(subject: Subject, { element }: PointerType, value: unknown): TypeError {
  const hint = takesPointers(subject)
    ? POINTER_TABLE_HINT
    : `Make it with { dtype: "${element}" }, or pass array.view("${element}") to read its bytes as they are.`;
  return wrongType(subject, `an array of ${element}`, value, hint);
}

export function notMapped(subject: Subject, region: ArrayRegion): Error {
  region.touch();
  return new TypeError(
    `${name(subject)} got ${region.describe()}, which is pinned but not mapped\n  Make it with { mapped: true }, or copy it to a device array.`,
  );
}
