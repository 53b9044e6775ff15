import type { Resource } from "./resource.ts";

// Both indexes keep a released resource for as long as history does, so that a stale pointer or handle is
// known for what it was. One that a newer resource has wholly replaced is dropped sooner.

/** Each size class is 16 times the one before. */
const SIZE_CLASSES = Array.from({ length: 12 }, (_, i) => 2 ** (9 + 4 * i));

function liveOrLatest(found: Resource | undefined, other: Resource): Resource {
  return found && (found.alive === other.alive ? found.id > other.id : found.alive) ? found : other;
}

function without(lists: Map<number | bigint, Resource[]>, key: number | bigint, resource: Resource): void {
  const rest = lists.get(key)?.filter((other) => other !== resource);
  if (rest?.length) lists.set(key, rest);
  else lists.delete(key);
}

/**
 * Finds the allocation around an address in constant time. For each size class, the address space is cut
 * into cells of that size. An allocation lies in at most two cells of its class, and a cell holds few.
 */
export class AddressIndex {
  readonly #field: "address" | "hostAddress";
  readonly #classes: Map<number, Resource[]>[] = [];

  constructor(field: "address" | "hostAddress") {
    this.#field = field;
  }

  add(resource: Resource): void {
    const start = resource[this.#field];
    const isReplaced = (old: Resource): boolean =>
      !old.alive && old[this.#field] === start && old.bytes <= resource.bytes;
    this.#eachCell(resource, (cells, cell) =>
      cells.set(cell, [...(cells.get(cell)?.filter((old) => !isReplaced(old)) ?? []), resource]),
    );
  }

  delete(resource: Resource): void {
    this.#eachCell(resource, (cells, cell) => without(cells, cell, resource));
  }

  /** The live allocation that holds the byte at `address`, or else the latest released one that did. */
  at(address: bigint | number): Resource | undefined {
    const place = Number(address);
    let found: Resource | undefined;
    this.#classes.forEach((cells, sizeClass) => {
      for (const resource of cells.get(Math.floor(place / SIZE_CLASSES[sizeClass])) ?? []) {
        const offset = place - Number(resource[this.#field]);
        if (offset >= 0 && offset < resource.bytes) found = liveOrLatest(found, resource);
      }
    });
    return found;
  }

  #eachCell(resource: Resource, visit: (cells: Map<number, Resource[]>, cell: number) => void): void {
    const { bytes, internal, kind } = resource;
    const start = Number(resource[this.#field]);
    // A pool's block is found as the array that it is lent to.
    if (start === 0 || bytes === 0 || internal || kind === "block") return;
    const sizeClass = SIZE_CLASSES.findIndex((size) => bytes <= size);
    const size = SIZE_CLASSES[sizeClass];
    this.#classes[sizeClass] ??= new Map();
    for (let cell = Math.floor(start / size); cell * size < start + bytes; cell++)
      visit(this.#classes[sizeClass], cell);
  }
}

/** Finds what a driver handle stands for. Handles of different kinds, or of different contexts, may be equal. */
export class HandleIndex {
  readonly #resources = new Map<bigint, Resource[]>();

  /** A module is also found by the handles of its functions. */
  add(resource: Resource, handle: bigint = resource.handle): void {
    if (handle === 0n || resource.internal || resource.contents) return;
    const isReplaced = (old: Resource): boolean =>
      old === resource ||
      (!old.alive && old.kind === resource.kind && old.constructor === resource.constructor);
    this.#resources.set(handle, [
      ...(this.#resources.get(handle)?.filter((old) => !isReplaced(old)) ?? []),
      resource,
    ]);
  }

  delete(resource: Resource): void {
    if (resource.contents) return;
    for (const handle of [resource.handle, ...(resource.functions?.keys() ?? [])])
      without(this.#resources, handle, resource);
  }

  /** The live resource with that handle that `matches`, or else the latest released one. */
  find(handle: bigint, matches: (resource: Resource) => boolean): Resource | undefined {
    return this.#resources.get(handle)?.filter(matches).reduce<Resource | undefined>(liveOrLatest, undefined);
  }
}
