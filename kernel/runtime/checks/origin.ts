import type { Resource } from "../../ledger/index.ts";

const TAGS = 2 ** 23 - 1;

/** An origin says which of a kernel's pointers it is, and the low bits of its allocation's id; 0 for none. */
export function readOrigin(origin: number): {
  pointer: number;
  matches: (resource: Resource) => boolean;
  isArray: boolean;
} {
  const tag = origin >>> 8;
  return { pointer: (origin & 255) - 1, matches: ({ id }) => tagOf(id) === tag, isArray: tag !== 0 };
}

export function tagOf(id: number): number {
  return (id % TAGS) + 1;
}
