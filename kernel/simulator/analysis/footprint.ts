import { ByteSet, FOOTPRINT_PAGE, type Footprint, type Reach } from "../../driver/index.ts";
import { ADDRESS_BASE } from "../engine/index.ts";
import { SHARED_FLAG, SITE_SHIFT, type Site, UNCHANGED_FLAG } from "../engine/observer.ts";
import { accessKindOf, lineOf } from "./locator.ts";
import { EXCHANGE, FENCE, NO_ACCESS, roleOf, STRONG_READ, STRONG_WRITE } from "./roles.ts";

const SIGNALLING: ReadonlySet<number> = new Set([STRONG_READ, STRONG_WRITE, EXCHANGE]);
const FIRST_PAGE = Number(ADDRESS_BASE) / FOOTPRINT_PAGE;
const NO_BITS = new Int32Array(0);

let launchesEnded = 0;

/** Collects a launch's footprint from its records. */
export class FootprintCollector {
  readonly #sites: readonly Site[];
  readonly #roles: Uint8Array;
  readonly #reaches = new Map<number, Reach>();
  /** For each site, and apart for its stores that change nothing: the page that it reached last, and that page's bits. */
  readonly #pages: Int32Array;
  readonly #bits: Int32Array[];
  #signals: boolean;

  constructor(sites: readonly Site[]) {
    this.#sites = sites;
    this.#roles = Uint8Array.from(sites, roleOf);
    this.#pages = new Int32Array(2 * sites.length).fill(-1);
    this.#bits = Array.from(this.#pages, () => NO_BITS);
    this.#signals = sites.some((site) => roleOf(site) === FENCE && site.scope === "device");
  }

  follow(records: Int32Array, length: number): void {
    for (let index = 0; index < length; index += 2) {
      const head = records[index];
      const site = head >>> SITE_SHIFT;
      const role = this.#roles[site];
      if (head & SHARED_FLAG || role === FENCE || role === NO_ACCESS) continue;
      const key = 2 * site + (head & UNCHANGED_FLAG ? 1 : 0);
      const offset = records[index + 1];
      if (this.#pages[key] !== offset >>> 12) this.#turnTo(key, offset >>> 12);
      this.#bits[key][(offset & 4095) >> 5] |= (-1 >>> (32 - this.#sites[site].bytes)) << (offset & 31);
    }
  }

  finish(): Footprint {
    return { reaches: this.#reaches, signals: this.#signals, ended: ++launchesEnded };
  }

  #turnTo(key: number, page: number): void {
    const site = this.#sites[key >> 1];
    let reach = this.#reaches.get(key);
    if (!reach) {
      const [access, unchanged] = [accessKindOf(site), key % 2 === 1];
      reach = { ...lineOf(site), access, width: site.bytes, unchanged, bytes: new ByteSet() };
      this.#reaches.set(key, reach);
      this.#signals ||= SIGNALLING.has(this.#roles[key >> 1]);
    }
    this.#pages[key] = page;
    this.#bits[key] = reach.bytes.page(FIRST_PAGE + page);
  }
}
