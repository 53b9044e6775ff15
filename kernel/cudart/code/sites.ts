import { type SourceFrame, sourceFrames } from "../../compiler/index.ts";
import { calleePattern } from "./names.ts";
import type { SharedObject } from "./shared-object.ts";
import { type SourceText, variableIn, type WrittenCall } from "./source-text.ts";

/** A line of the user's source, as one call instruction reaches it. */
export class Frame {
  readonly file: string;
  readonly line: number;
  readonly function: string;
  readonly #object: SharedObject;
  readonly #address: number;
  readonly #written = new Map<string, WrittenCall | undefined>();

  constructor(object: SharedObject, address: number, frame: SourceFrame) {
    this.#object = object;
    this.#address = address;
    ({ file: this.file, line: this.line, function: this.function } = frame);
  }

  get text(): SourceText {
    return this.#object.textOf(this.file);
  }

  /** Of several alike on its line, the one that this instruction stands for. They first run from left to right. */
  pick<Item>(items: Item[], kind: string): Item | undefined {
    if (items.length < 2) return items[0];
    if (/\belse\b|\?/.test(this.text.line(this.line))) return undefined;
    return items[this.#object.rankOf(`${this.file} ${this.line} ${kind}`, this.#address) % items.length];
  }

  /** Its call of a function, or with `>>>` its launch. */
  written(name: string): WrittenCall | undefined {
    if (!this.#written.has(name)) {
      const calls = this.text.callsAt(this.line, name === ">>>" ? name : calleePattern(name));
      this.#written.set(name, this.pick(calls, name));
    }
    return this.#written.get(name);
  }
}

/** A place from which native code calls. Without line information, only its object is known. */
export class Site {
  readonly object: SharedObject | undefined;
  /** Innermost first: all but the last were inlined. */
  readonly frames: Frame[];
  readonly line: number;
  #launch: { movedBack: boolean[] | undefined } | undefined;

  constructor(object?: SharedObject, address: number = 0, frames: SourceFrame[] = []) {
    this.object = object;
    this.frames = object ? frames.map((frame) => new Frame(object, address, frame)) : [];
    this.line = frames[0]?.line ?? 0;
  }

  /** `line 41`, `line 41 of cell 3` or `line 41 of erosion.cu`. */
  get place(): string | undefined {
    return this.frames[0] && this.object?.placeOf(this.frames[0]);
  }

  /** ` at line 41`, or ` in erosion.so`, to follow what happened there. */
  get at(): string {
    return this.place ? ` at ${this.place}` : this.object?.library ? ` in ${this.object.library}` : "";
  }

  /** The line for a message, if it is known. */
  get quote(): string[] {
    return this.frames
      .slice(0, 1)
      .map(({ file, line }) => (this.object as SharedObject).sources.quote(file, line));
  }

  /** Whether a `<<< >>>` is written here. */
  get isLaunch(): boolean {
    return this.movedBack !== undefined;
  }

  /** For a launch: for each argument, whether it may be a pointer that was moved back. */
  get movedBack(): boolean[] | undefined {
    const [frame] = this.frames;
    this.#launch ??= { movedBack: frame?.written(">>>")?.args.map((arg) => frame.text.subtracts(arg)) };
    return this.#launch.movedBack;
  }

  /** An argument's text in the call of `name` that is written here. */
  expression(name: string, index: number): string | undefined {
    return this.frames[0]?.written(name)?.args[index];
  }

  /** The same, if it is one variable. */
  argument(name: string, index: number): string | undefined {
    return variableIn(this.expression(name, index) ?? "");
  }
}

export const NOWHERE: Site = new Site();

/** Finds the places of return addresses, in the objects that have been loaded. */
export class Sites {
  /** Whether some object's host code may wait for the device by reading memory again and again. */
  anyPolls = false;
  readonly #objects: SharedObject[] = [];
  readonly #known = new Map<number, Site>();

  add(object: SharedObject): void {
    this.#objects.push(object);
    this.anyPolls ||= object.polls;
  }

  /** The first site with a line among `count` addresses, or else the first in one of the objects. */
  innermost(addresses: Float64Array, first: number, count: number): Site | undefined {
    let lineless: Site | undefined;
    for (let index = first; index < first + count; index++) {
      const site = this.#at(addresses[index]);
      if (site.line > 0) return site;
      if (site.object) lineless ??= site;
    }
    return lineless;
  }

  /** The text of a file, as the latest object that has it was built from. */
  textOf(file: string): string | undefined {
    return this.#objects.findLast(({ files }) => Object.hasOwn(files, file))?.files[file];
  }

  all(addresses: number[]): Frame[] {
    return addresses.flatMap((address) => this.#at(address).frames);
  }

  /** As `innermost`, for a stack whose top is one past any instruction, and no return address. */
  ofCrash([top, ...callers]: number[]): Site {
    const object = this.#objectAt(top);
    const [frames = []] = object ? sourceFrames(object.build, [top - 1 - object.start]) : [];
    const outer = this.innermost(Float64Array.from(callers), 0, callers.length);
    return frames.length > 0 || !outer ? new Site(object, top, frames) : outer;
  }

  #objectAt(address: number): SharedObject | undefined {
    return this.#objects.findLast(({ start, end }) => start <= address && address < end);
  }

  #at(address: number): Site {
    let site = this.#known.get(address);
    if (site) return site;
    const object = this.#objectAt(address);
    site = object ? new Site(object, address, object.build.calls[address - object.start]) : NOWHERE;
    this.#known.set(address, site);
    return site;
  }
}
