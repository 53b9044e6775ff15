import { isPointer, type Origins, type Value } from "./origins.ts";

type Key = Value | string;

/** Whether assignments change the bounds of what holds this value. */
export function travels(value: Value): boolean {
  return value === "varies" || (typeof value === "object" && value.kind === "loaded");
}

/** What is the same for names that share the registers of their bounds. */
export function keyOf(origins: Origins, name: string): Key {
  const value = origins.valueOf(name);
  return value === "varies" ? `carried ${name}` : value;
}

/**
 * Groups the pointers that are assigned to one another, such as `node` and `node->next`. A group shares a cache
 * entry, so that what a search finds for one of them serves the next load.
 */
export class Families {
  private readonly parents = new Map<Key, Key>();
  private readonly loaded = new Set<Key>();

  constructor(origins: Origins) {
    const loads: Key[] = [];
    for (const flow of origins.reader.flows) {
      const target = keyOf(origins, flow.target);
      if (!isPointer(origins.valueOf(flow.target))) continue;
      if (flow.rule === "root" && flow.origin.kind === "loaded") loads.push(target);
      for (const source of flow.sources) {
        if (!travels(origins.valueOf(source))) continue;
        const [a, b] = [this.of(keyOf(origins, source)), this.of(target)];
        if (a !== b) this.parents.set(b, a);
      }
    }
    for (const key of loads) this.loaded.add(this.of(key));
  }

  /** The member that stands for a key's group. */
  of(key: Key): Key {
    let head = key;
    while (this.parents.has(head)) head = this.parents.get(head) as Key;
    return head;
  }

  /** Whether any of its group is loaded from memory. */
  isLoaded(key: Key): boolean {
    return this.loaded.has(this.of(key));
  }
}
