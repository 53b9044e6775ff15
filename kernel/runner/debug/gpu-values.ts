// A GPU thread's values as the debugger shows them.
import { ExpressionError, formatValue, isPointer, type Pointer, type Value } from "../../debugger/index.ts";
import { messageOf } from "../../support/format.ts";
import { type Entry, textView, type View } from "./stop.ts";

const WIDTH = 200;
/** How many elements a pointer opens to, where the end of its array is not known. */
const FIRST_ELEMENTS = 8;

/** The frame that a value belongs to. */
export interface Memory {
  evaluate(expression: string): Value;
  /** How many elements its array has from the pointer on. */
  elementsAt(pointer: Pointer): number | undefined;
}

function numbered(values: Value[], start: number, expression: string, memory: Memory): Entry[] {
  return values.map((value, at) => [
    `[${start + at}]`,
    gpuView(value, `${expression}[${start + at}]`, memory),
  ]);
}

function pointees(pointer: Pointer, expression: string, memory: Memory): Partial<View> {
  const items = (start: number, count: number): Entry[] => {
    try {
      return numbered(
        memory.evaluate(`${expression}[${start}]@${count}`) as Value[],
        start,
        expression,
        memory,
      );
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      return [[`[${start}]`, textView(`(${messageOf(error)})`)]];
    }
  };
  return pointer.address === 0n ? {} : { length: memory.elementsAt(pointer) ?? FIRST_ELEMENTS, items };
}

/** `expression` gives the value again, and leads through its pointers. */
export function gpuView(value: Value, expression: string, memory: Memory): View {
  const text = (): string => formatValue(value, WIDTH);
  if (typeof value !== "object" || value === null) return { text };
  if (isPointer(value)) return { text, ...pointees(value, expression, memory) };
  if (Array.isArray(value)) {
    const items = (start: number, count: number): Entry[] =>
      numbered(value.slice(start, start + count), start, expression, memory);
    return { text, length: value.length, items };
  }
  const members = (): Entry[] =>
    Object.entries(value).map(([name, member]) => [name, gpuView(member, `${expression}.${name}`, memory)]);
  return { text, members };
}
