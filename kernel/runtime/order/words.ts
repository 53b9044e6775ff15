// How warnings name operations and memory.
import type { SourceLine } from "../../driver/index.ts";
import { describe, inPlace, labelOf, type Queue, type Resource } from "../../ledger/index.ts";
import { formatCount } from "../../support/format.ts";
import type { Fault } from "../checks/fault.ts";
import { WORDS, type Words } from "../checks/host-code.ts";
import { Sources } from "../checks/source.ts";
import type { Extent } from "../launch/geometry.ts";
import { Layout } from "../memory/layout.ts";
import { LoadedModule } from "../modules/loaded-module.ts";
import type { Operation } from "./operation.ts";

/** For a warning that is about a whole launch, or about none. */
export function faultOf(kind: Fault["kind"], kernel: string, line: number, more?: Partial<Fault>): Fault {
  return { kind, kernel, line, thread: [0, 0, 0], block: [0, 0, 0], count: 1, ...more };
}

/** A kernel's name, or else `copy`, `fill` or `host`. */
export function nameOfOperation({ kernel, kind }: Operation): string {
  return kernel?.entry.signature.name ?? kind;
}

/** `scale`, `the copy` or `the host`. */
export function subjectOf(operation: Operation): string {
  return `${operation.kernel ? "" : "the "}${nameOfOperation(operation)}`;
}

/** ` in cell 3, line 2` or ` at line 41`; empty if it is not known. */
export function whereIs(operation: Operation): string {
  return operation.site?.at ?? inPlace(operation);
}

export function streamOf(queue: Queue): string {
  const label = labelOf(queue);
  if (queue === queue.context.defaultQueue) return `the ${label}`;
  return queue.name === undefined ? label : `stream ${label}`;
}

export function wordsOf({ site }: Operation): Words {
  return site ? WORDS.cpp : WORDS.typescript;
}

/** A line of a launch's kernel, as a message quotes it and as a fault has it. */
export function lineIn({ kernel }: Operation, { file, line }: SourceLine): { quote: string; file?: string } {
  const sources = new Sources(kernel?.entry.files ?? {}, kernel?.entry.cell ?? 0);
  const header = sources.header(file);
  return { quote: sources.quote(file, line), ...(header && { file: header }) };
}

/** `32 × 32`, without the axes that it does not use. */
export function formatExtent(...extents: Extent[]): string {
  const lengths = (["x", "y", "z"] as const).map((axis) => extents.reduce((all, one) => all * one[axis], 1));
  const axes = Math.max(1, lengths.findLastIndex((length) => length > 1) + 1);
  return lengths.slice(0, axes).map(formatCount).join(" × ");
}

/** The size of an array's elements. Memory that C++ allocated has none. */
export function elementBytesOf({ contents, origin }: Resource): number | undefined {
  return contents instanceof Layout && !origin ? contents.type.bytes : undefined;
}

/** The array or variable with a span's byte, and the element that it is in. `width` stands in for an unknown type. */
export function locateByte(
  resource: Resource,
  offset: number,
  width?: number,
): { label: string; name: string | undefined; index: number | undefined; element: string } {
  const variable = resource instanceof LoadedModule ? resource.variableAt(offset) : undefined;
  const label = variable ? `\`${variable.name}\`` : describe(resource);
  const { pitch = 0, rowBytes = 0 } = resource.contents ?? {};
  const within = offset - (variable?.start ?? 0);
  const dense = pitch > rowBytes ? Math.floor(within / pitch) * rowBytes + (within % pitch) : within;
  const bytes = elementBytesOf(resource) ?? width;
  const index = bytes === undefined ? undefined : Math.floor(dense / bytes);
  const element = index === undefined ? `byte ${formatCount(within)}` : `element ${formatCount(index)}`;
  return { label, name: variable?.name ?? resource.name, index, element };
}
