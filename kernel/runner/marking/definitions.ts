import assert from "node:assert";
import { isModuleNamespaceObject } from "node:util/types";
import * as cuda from "../../index.ts";

// Taken now, and used with plain loops, because whatever else `restore` called might have been replaced.
const { defineProperty, getOwnPropertyDescriptor, getPrototypeOf, ownKeys } = Reflect;
const globals = globalThis as Record<string, unknown>;

/** Their properties change as Node works. */
const LEFT_ALONE = new Set<unknown>([globalThis, process, console]);
const BUILT_IN_NAMES = new Set(Object.getOwnPropertyNames(globalThis));

type Property = { owner: object; key: PropertyKey; descriptor: PropertyDescriptor };

/** The built-in namespaces and classes, Warpbook's classes, and all that they inherit from. */
function sharedObjects(): Set<object> {
  const builtIns = [...BUILT_IN_NAMES].map((name) => getOwnPropertyDescriptor(globals, name)?.value);
  const found = new Set<object>();
  const add = (value: unknown): void => {
    // Only a module itself can change its exports, as with `cuda.lastError`.
    if (Object(value) === value && !LEFT_ALONE.has(value) && !isModuleNamespaceObject(value))
      found.add(value as object);
  };
  for (const value of [...builtIns, assert, assert.strict, ...Object.values(cuda)]) add(value);
  // The set grows as it is walked.
  for (const object of found) {
    add(getPrototypeOf(object));
    add(getOwnPropertyDescriptor(object, "prototype")?.value);
  }
  return found;
}

/** What a lab's checks rely on, as it is now: the built-ins, and the variables with the given names. */
export class Definitions {
  readonly #properties: Property[] = [];

  constructor(names: readonly string[]) {
    for (const owner of sharedObjects()) for (const key of ownKeys(owner)) this.#note(owner, key);
    for (const name of [...BUILT_IN_NAMES, ...names]) this.#note(globals, name);
    // A cell's own `Math` or `cuda` is kept as `Math$`, which later cells then use in its place.
    for (const name of names.filter((each) => BUILT_IN_NAMES.has(each))) {
      const key = `${name}$`;
      const value = key in globals ? globals[key] : globals[name];
      this.#properties.push({
        owner: globals,
        key,
        descriptor: { value, writable: true, configurable: true },
      });
    }
  }

  /** Throws if something has been replaced for good. */
  restore(): void {
    for (let index = 0; index < this.#properties.length; index++) {
      const { owner, key, descriptor } = this.#properties[index];
      const now = getOwnPropertyDescriptor(owner, key);
      if (now && now.value === descriptor.value && now.get === descriptor.get) continue;
      if (!defineProperty(owner, key, descriptor)) throw new TypeError(`${String(key)} has been replaced.`);
    }
  }

  #note(owner: object, key: PropertyKey): void {
    const descriptor = getOwnPropertyDescriptor(owner, key);
    if (descriptor) this.#properties.push({ owner, key, descriptor });
  }
}
