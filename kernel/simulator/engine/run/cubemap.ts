export const CUBE_FACES = 6;

/**
 * Where a direction meets a cube: the face, in the order +x, -x, +y, -y, +z, -z, and the place on it,
 * from 0 to 1 along each side. On an edge z wins over y, and y over x.
 */
export function pointOnCube([x, y, z]: readonly number[]): { face: number; across: number; down: number } {
  const sizes = [x, y, z].map((value) => Math.abs(value) || 0);
  const major = Math.max(...sizes);
  const axis = sizes.lastIndexOf(major);
  const face = 2 * axis + Number([x, y, z][axis] < 0);
  const scaled = (value: number): number => Math.fround((value / major + 1) / 2);
  return { face, across: scaled([-z, z, x, x, x, -x][face]), down: scaled([-y, -y, z, -z, -y, -y][face]) };
}
