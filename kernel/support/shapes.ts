/** How many elements a shape has. */
export function countOf(shape: readonly number[]): number {
  let count = 1;
  for (const length of shape) count = length === 0 ? 0 : count * length;
  return count;
}

/** The index on each axis of the element with this flat, row-major index. */
export function coordinatesOf(index: number, shape: readonly number[]): number[] {
  const coordinates = new Array<number>(shape.length);
  for (let axis = shape.length - 1, rest = index; axis >= 0; axis--) {
    coordinates[axis] = rest % shape[axis];
    rest = Math.floor(rest / shape[axis]);
  }
  return coordinates;
}
