import { coordinatesOf, countOf } from "../../support/shapes.ts";
import type { Access, ThreadStep, Value } from "../model.ts";
import type { Subject } from "./subject.ts";

export type ElementNamer = (access: Access) => string;

/** Empty for what is not an array. */
export function shapeOf(value: Value): number[] {
  return Array.isArray(value) ? [value.length, ...shapeOf(value[0])] : [];
}

/**
 * Names an element as its array is indexed: `tile[1][3]` for a C++ array, and `a[5, 9]` for one with a shape.
 * The index stays flat if it lies outside, or if the name stands for arrays of different shapes.
 */
export function elementNamer({ arrays }: Subject, steps: readonly ThreadStep[]): ElementNamer {
  const known = new Map<string, { shape: readonly number[]; separator: string }>();
  const add = (name: string, shape: readonly number[], separator: string): void => {
    const other = known.get(name)?.shape ?? shape;
    known.set(name, { shape: String(other) === String(shape) ? shape : [], separator });
  };
  for (const { name, shape } of arrays) add(name, shape, ", ");
  for (const { variables } of steps)
    for (const name in variables)
      if (Array.isArray(variables[name])) add(name, shapeOf(variables[name]), "][");
  return ({ array, index }) => {
    const { shape = [], separator } = known.get(array) ?? {};
    const isFlat = shape.length < 2 || index < 0 || index >= countOf(shape);
    return `${array}[${isFlat ? index : coordinatesOf(index, shape).join(separator)}]`;
  };
}
