import { type HostBuild, MAIN_FILE } from "../../compiler/index.ts";
import type { Resource } from "../../ledger/index.ts";
import { type HostCode, Sources } from "../../runtime/index.ts";
import { glue } from "../glue/glue.ts";
import type { Site } from "./sites.ts";
import { SourceText } from "./source-text.ts";

/** With these, the host and a kernel may rightly look at the same memory at once. */
const POLLING = /\bvolatile\b|\batomic(_ref|_flag)?\b|\w_system\s*\(/;
/** A fault is found at the next wait, which may be this many launches later. */
const REMEMBERED_LAUNCHES = 2 ** 16;

export interface Placing {
  /** The execution count of a library's cell. */
  cell?: number;
  /** What to call a library. A program has none. */
  library?: string;
}

/** A program or a library of the user's, in this process. */
export class SharedObject implements HostCode {
  readonly build: HostBuild;
  readonly files: Record<string, string>;
  readonly cell: number;
  readonly library: string | undefined;
  readonly sources: Sources;
  readonly polls: boolean;
  /** The loader's handle, and where the object lies. All are 0 until it is adopted. */
  handle = 0;
  start = 0;
  end = 0;
  #resources: Resource[] = [];
  #pruneAt = 1024;
  readonly #texts = new Map<string, SourceText>();
  readonly #ranks = new Map<string, number[]>();
  readonly #launches: { numbers: number[]; sites: Site[] } = { numbers: [], sites: [] };

  constructor(build: HostBuild, { cell = 0, library }: Placing) {
    this.build = build;
    this.files = build.files;
    this.cell = cell;
    this.library = library;
    this.sources = new Sources(build.files, cell);
    const texts = Object.values(build.files);
    this.polls = texts.length === 0 || texts.some((text) => POLLING.test(text));
  }

  /** Takes charge of its crashes and exits, once the loader has mapped it from `path`. */
  adopt(path: string): void {
    const extent = new Float64Array(2);
    this.handle = Number(glue().adopt(path, extent));
    [this.start, this.end] = extent;
  }

  /** What it has made and not released, oldest first. */
  get resources(): Resource[] {
    this.#resources = this.#resources.filter(({ alive }) => alive);
    return this.#resources;
  }

  own(resource: Resource): void {
    if (this.#resources.push(resource) >= this.#pruneAt) this.#pruneAt = 2 * this.resources.length + 1024;
  }

  placeOf({ file, line }: { file: string; line: number }): string {
    if (file === MAIN_FILE) return this.cell > 0 ? `line ${line} of cell ${this.cell}` : `line ${line}`;
    const isOnlyFile = !this.library && Object.keys(this.files).length === 1;
    return isOnlyFile ? `line ${line}` : `line ${line} of ${file}`;
  }

  textOf(file: string): SourceText {
    const text = this.#texts.get(file) ?? new SourceText(this.files[file] ?? "");
    this.#texts.set(file, text);
    return text;
  }

  /** How many other addresses were asked about under `key` before this one first was. */
  rankOf(key: string, address: number): number {
    const addresses = this.#ranks.get(key) ?? [];
    this.#ranks.set(key, addresses);
    return addresses.includes(address) ? addresses.indexOf(address) : addresses.push(address) - 1;
  }

  noteLaunch(launch: number, site: Site): void {
    this.#launches.numbers[launch % REMEMBERED_LAUNCHES] = launch;
    this.#launches.sites[launch % REMEMBERED_LAUNCHES] = site;
  }

  launchedAt(launch: number): string | undefined {
    return this.#siteOf(launch)?.place;
  }

  argumentAt(launch: number, index: number): string | undefined {
    return this.#siteOf(launch)?.argument(">>>", index);
  }

  #siteOf(launch: number): Site | undefined {
    const { numbers, sites } = this.#launches;
    return numbers[launch % REMEMBERED_LAUNCHES] === launch ? sites[launch % REMEMBERED_LAUNCHES] : undefined;
  }
}
