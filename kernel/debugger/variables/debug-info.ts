import {
  AT,
  type DebugEntry,
  demangle,
  demangleText,
  type LocationRange,
  nameOf,
  numberOf,
  readDebugEntries,
  readLocationLists,
  TAG,
} from "../../compiler/index.ts";
import { isCudaHeader } from "../../ptx/index.ts";
import { sourceName } from "../../runtime/index.ts";
import { locationOf } from "./locations.ts";
import { type CppType, Types } from "./types.ts";

/** A `__device__`, `__constant__` or `__shared__` variable. */
export interface StaticVariable {
  name: string;
  symbol: string;
  type: CppType;
}

/** A function's name as the source would write it, from its symbol: `reduce<float, 256>`, `Vector::length`. */
export function functionName(symbol: string): string {
  const text = demangleText(symbol);
  if (/\{lambda.*\}::operator\(\)/.test(text)) return "lambda";
  // A const method's symbol has a K after its N, and its text something after its parameters.
  return demangle(symbol.replace(/^_ZN[VK]+[RO]?/, "_ZN")).name.replace(/^.*\)::/, "");
}

/** What a module's PTX and its sources say of the code. */
export class DebugInfo {
  readonly types: Types;
  /** By symbol. A function's own `__shared__` variables join when that function is read. */
  readonly statics = new Map<string, StaticVariable>();
  /** Those that the user declared outside functions, by name. */
  readonly globals = new Map<string, StaticVariable>();
  readonly locationList: (reference: string) => LocationRange[];
  readonly sources: Record<string, string>;
  readonly #entries: Map<number, DebugEntry>;
  readonly #functions = new Map<unknown, DebugEntry>();
  readonly #files: ReadonlyMap<number, string>;
  readonly #lines = new Map<number, string[] | undefined>();

  /** `files` are the PTX's `.file` lines, and `sources` the texts of those that are the user's. */
  constructor(ptx: string, files: ReadonlyMap<number, string>, sources: Record<string, string>) {
    this.#entries = readDebugEntries(ptx);
    this.#files = files;
    this.sources = sources;
    this.types = new Types(this.#entries);
    this.locationList = readLocationLists(ptx);
    for (const entry of this.#entries.values()) {
      if (entry.tag === TAG.function) this.#functions.set(entry.attributes.get(AT.start), entry);
      if (entry.tag === TAG.variable) this.#addStatic(entry);
    }
  }

  #addStatic(entry: DebugEntry): void {
    const expression = entry.attributes.get(AT.location);
    if (typeof expression !== "object" || !entry.attributes.has(AT.linkageName)) return;
    const location = locationOf(expression);
    if (location?.kind !== "memory" || !this.isUsers(numberOf(entry, AT.file))) return;
    const { symbol } = location;
    const variable = { name: sourceName(symbol) || nameOf(entry), symbol, type: this.types.of(entry) };
    this.statics.set(symbol, variable);
    if (!symbol.startsWith("_ZZ")) this.globals.set(variable.name, variable);
  }

  /** The function that starts at one of these labels. */
  functionAt(labels: Iterable<string>): DebugEntry | undefined {
    return [...labels].map((label) => this.#functions.get(label)).find(Boolean);
  }

  /** An inlined function and its variables leave their names and types to another entry. */
  originOf(entry: DebugEntry): DebugEntry {
    return this.#entries.get(numberOf(entry, AT.origin)) ?? entry;
  }

  /** The user's enums and classes. */
  declaredTypes(): CppType[] {
    const tags = [TAG.enum, TAG.struct, TAG.class, TAG.union, TAG.typedef];
    return [...this.#entries.values()]
      .filter((entry) => tags.includes(entry.tag) && this.isUsers(numberOf(entry, AT.file)))
      .map((entry) => this.types.described(entry));
  }

  fileName(file: number): string {
    return this.#files.get(file) ?? "";
  }

  /** Without sources, whatever is not NVIDIA's counts as the user's. */
  isUsers(file: number): boolean {
    const name = this.#files.get(file);
    if (name === undefined) return false;
    return (
      Object.hasOwn(this.sources, name) || (Object.keys(this.sources).length === 0 && !isCudaHeader(name))
    );
  }

  /** Undefined if there is no source. */
  textAt(file: number, line: number): string | undefined {
    const name = this.fileName(file);
    if (!this.#lines.has(file))
      this.#lines.set(
        file,
        Object.hasOwn(this.sources, name) ? this.sources[name].split(/\r?\n/) : undefined,
      );
    return this.#lines.get(file)?.[line - 1];
  }
}
