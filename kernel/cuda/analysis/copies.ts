import { couldBeAddress, mayHoldPointers, wholeArray } from "../../debugger/index.ts";
import type { ContextResource } from "../../ledger/index.ts";
import {
  allocateCopy,
  foresee,
  Layout,
  type ObjectCode,
  peek,
  pieces,
  Region,
  readCudaArray,
  transferQuietly,
  unwrittenIn,
} from "../../runtime/index.ts";
import { mapResources } from "../kernels/arguments.ts";
import { resourceOf } from "../lifetimes/handle.ts";
import { makeEmpty } from "../memory/allocate.ts";
import { DeviceArray, regionOf } from "../memory/array.ts";
import { type ArrayRegion, TYPES } from "../memory/dtypes.ts";
import { recipeOf, Texture, texture } from "../texture/texture.ts";

const PIECE_BYTES = 64 * 2 ** 20;

/** The part of one allocation that the launch can reach, as bytes, and its copy. */
interface Span {
  original: ArrayRegion;
  holdsPointers: boolean;
  copy?: ArrayRegion;
}

function bytesAt(region: ArrayRegion, offset: number, length: number): ArrayRegion {
  return region.slice(new Layout(TYPES.uint8, [length]), offset);
}

function contains({ address, layout }: ArrayRegion, pointer: bigint): boolean {
  return pointer >= address && pointer <= address + BigInt(layout.extent);
}

/**
 * What a launch can reach, copied to another driver: its arrays, its textures, its module's variables, and
 * whatever those hold pointers to. Arguments that overlap still do, and the pointers lead to the copies.
 */
export class Copies {
  readonly args: unknown[];
  readonly spans: Span[] = [];
  readonly #source: ContextResource;
  readonly #target: ContextResource;

  constructor(source: ContextResource, target: ContextResource, code: ObjectCode, args: readonly unknown[]) {
    this.#source = source;
    this.#target = target;
    for (const owner of code.lineage) this.#addVariables(owner);
    mapResources(args, (value) => this.#addArgument(value));
    this.#followPointers(args.filter((value) => typeof value === "bigint"));
    for (const span of this.spans) span.copy ??= this.#allocate(span.original);
    for (const span of this.spans) this.#fill(span);
    const relocated = args.map((value) => (typeof value === "bigint" ? this.#relocate(value) : value));
    this.args = mapResources(relocated, (value) => this.#copyOfArgument(value));
  }

  #addVariables(code: ObjectCode): void {
    // One that starts with addresses, such as a table of functions, is right only as its own module set it.
    for (const { name, symbol, bytes } of code.compilation.variables.filter(
      ({ holdsAddresses }) => !holdsAddresses,
    )) {
      const [original, copy] = [this.#source, this.#target].map((context) => {
        const loaded = code.loadedIn(context);
        return new Region(loaded, new Layout(TYPES.uint8, [bytes]), loaded.addressOf(symbol), {
          symbol: name,
        });
      });
      this.spans.push({ original, copy, holdsPointers: true });
    }
  }

  #addArgument(value: object): void {
    const recipe = value instanceof Texture ? recipeOf(value) : undefined;
    const region = recipe?.hArray === undefined ? (recipe?.texels.region ?? regionOf(value)) : undefined;
    if (region) this.#add(region);
  }

  #spanOf({ resource, symbol }: ArrayRegion): Span | undefined {
    return this.spans.find(({ original }) => original.resource === resource && original.symbol === symbol);
  }

  #add(region: ArrayRegion): void {
    region.touch();
    const span = this.#spanOf(region);
    const known = span?.original ?? region;
    const start = Math.min(region.offset, known.offset);
    const end = Math.max(region.offset + region.layout.extent, known.offset + known.layout.extent);
    const grown = {
      original: bytesAt(region, start - region.offset, end - start),
      holdsPointers: span?.holdsPointers || mayHoldPointers(region.layout),
    };
    if (span) Object.assign(span, grown);
    else this.spans.push(grown);
  }

  #followPointers(given: bigint[]): void {
    const unseen = new Set([...this.#source.ledger.live].flatMap(wholeArray) as ArrayRegion[]);
    const follow = (pointers: Iterable<bigint>): void => {
      for (const pointer of pointers) {
        if (!couldBeAddress(pointer)) continue;
        for (const array of unseen) if (contains(array, pointer) && unseen.delete(array)) this.#add(array);
      }
    };
    follow(given);
    // The list grows as pointers lead to further arrays.
    for (const { original, holdsPointers } of this.spans) if (holdsPointers) follow(wordsOf(peek(original)));
  }

  #allocate({ resource, layout, address, symbol }: ArrayRegion): ArrayRegion {
    const { name, contents, createdIn, createdAt } = resource;
    const traits = resource.traits.filter((trait) => trait === "pitched");
    const copy = allocateCopy(this.#target, address, {
      name: symbol ?? name,
      bytes: layout.extent,
      contents,
      traits,
    });
    // Faults name the cell that made the original.
    Object.assign(copy, { createdIn, createdAt });
    return new Region(copy, layout, copy.address);
  }

  #fill({ original, holdsPointers, copy: whole }: Span): void {
    for (const [offset, length] of pieces(original.layout.extent, PIECE_BYTES)) {
      const [from, to] = [bytesAt(original, offset, length), bytesAt(whole as ArrayRegion, offset, length)];
      const bytes = peek(from);
      const words = holdsPointers ? wordsOf(bytes) : new BigUint64Array(0);
      for (let index = 0; index < words.length; index++) words[index] = this.#relocate(words[index]);
      transferQuietly(to, bytes);
    }
    const { resource, offset, layout } = original;
    for (const [start, bytes] of unwrittenIn(resource, offset, offset + layout.extent)) {
      const address = (whole as ArrayRegion).address + BigInt(start - offset);
      this.#target.ledger.driver.analysis?.markUninitialized(address, bytes);
    }
  }

  /** Tells a GPU's ledger what the real launch, which comes next, will leave unwritten. */
  foresee(): void {
    for (const { original, copy } of this.spans) {
      const { resource, layout } = original;
      if (copy && layout.extent === resource.bytes) foresee(resource, unwrittenIn(copy.resource));
    }
  }

  #relocate(pointer: bigint): bigint {
    if (!couldBeAddress(pointer)) return pointer;
    // A pointer just past one array's end is also at the next one's start, and there it belongs.
    const holders = this.spans.filter(({ original }) => contains(original, pointer));
    const span = holders.find(({ original }) => original.address === pointer) ?? holders[0];
    return span?.copy ? span.copy.address + pointer - span.original.address : pointer;
  }

  #copyOfArgument(value: object): unknown {
    if (!(value instanceof Texture)) {
      const region = regionOf(value);
      return region ? this.#arrayFor(region) : value;
    }
    const { texels, options, hArray } = recipeOf(value);
    const array = hArray === undefined ? this.#arrayFor(texels.region) : this.#arrayFrom(value);
    return texture(array, { ...options, layout: value.layout });
  }

  #arrayFor(region: ArrayRegion): DeviceArray {
    const { original, copy } = this.#spanOf(region) as Required<Span>;
    return new DeviceArray(copy.slice(region.layout, region.offset - original.offset), this);
  }

  /** The values that a texture took a copy of. The array that they came from may have changed, or gone. */
  #arrayFrom(made: Texture): DeviceArray {
    const { type, shape } = recipeOf(made).texels.region.layout;
    const array = makeEmpty(this.#target, type.dtype, shape);
    transferQuietly(regionOf(array), readCudaArray(resourceOf(made)));
    return array;
  }
}

function wordsOf(bytes: Uint8Array): BigUint64Array {
  return new BigUint64Array(bytes.buffer, bytes.byteOffset, bytes.length >> 3);
}
