import { ADDRESS_BASE } from "../../simulator/index.ts";
import { groupBy } from "../../support/lists.ts";
import { countOf } from "../../support/shapes.ts";
import type { CapturedArray, CapturedLaunch, ElementType } from "../capture/model.ts";
import { RangeIndex } from "../capture/range-index.ts";
import type { Relocation } from "../capture/relocation.ts";
import type { Value } from "../model.ts";
import { type ElementReader, readerOf } from "./elements.ts";

/** An address further than this from every array was meant for none. */
const FARTHEST = 2 ** 27;

/** An array, where the simulator has it. An `offset` counts bytes from its start. */
export class PlacedArray {
  readonly name: string;
  readonly parameter: string | undefined;
  readonly element: ElementType;
  readonly shape: readonly number[];
  readonly length: number;
  readonly address: bigint;
  /** Where it starts and ends in the simulator's memory, as a tracer's offsets count. */
  readonly start: number;
  readonly end: number;
  readonly read: ElementReader;
  readonly #rowLength: number;
  readonly #pitch: number;

  constructor({ name, parameter, element, shape, rowBytes, pitch }: CapturedArray, address: bigint) {
    this.name = name;
    this.parameter = parameter;
    this.element = element;
    this.shape = shape;
    this.length = countOf(shape);
    this.address = address;
    this.read = readerOf(element);
    this.#rowLength = rowBytes / element.bytes;
    this.#pitch = pitch;
    this.start = Number(address - ADDRESS_BASE);
    this.end = this.start + (this.length / this.#rowLength) * pitch;
  }

  /** A row's padding counts as the start of the next row. */
  indexAt(offset: number): number {
    const row = Math.floor(offset / this.#pitch);
    const column = Math.floor((offset - row * this.#pitch) / this.element.bytes);
    return row * this.#rowLength + Math.min(column, this.#rowLength);
  }

  offsetOf(index: number): number {
    const row = Math.floor(index / this.#rowLength);
    return row * this.#pitch + (index - row * this.#rowLength) * this.element.bytes;
  }

  /** Whether an element has this byte. */
  holds(offset: number): boolean {
    const isPadding = offset % this.#pitch >= this.#rowLength * this.element.bytes;
    return offset >= 0 && offset < this.end - this.start && !isPadding;
  }
}

export interface Located {
  array: PlacedArray;
  index: number;
  offset: number;
  inside: boolean;
}

/** The arrays of a launch, by address. */
export class ArrayMap {
  /** The arguments come first, in order. */
  readonly all: readonly PlacedArray[];
  readonly #byBuffer: RangeIndex<PlacedArray[]>;
  readonly #view: () => DataView;

  constructor({ arrays, buffers }: CapturedLaunch, relocation: Relocation, view: () => DataView) {
    const all = arrays.map((array) => new PlacedArray(array, relocation.moved(array)));
    const groups = groupBy(all.keys(), (index) => arrays[index].buffer);
    const buffer = new Map([...groups].map(([at, members]) => [members.map((index) => all[index]), at]));
    this.all = all;
    this.#byBuffer = new RangeIndex(buffer.keys(), (members) => {
      const at = buffer.get(members) as number;
      return [relocation.addresses[at] - ADDRESS_BASE, buffers[at].bytes.length];
    });
    this.#view = view;
  }

  /** The array that holds a byte of the simulator's memory. Of two that overlap, it is the earlier argument. */
  at(offset: number): PlacedArray | undefined {
    return this.#byBuffer.find(offset)?.find(({ start, end }) => offset >= start && offset < end);
  }

  /** The array that an address is in, or else is near. */
  locate(address: bigint): Located | undefined {
    const at = Number(address - ADDRESS_BASE);
    const near = this.#byBuffer.nearest(at);
    if (!near || near.distance > FARTHEST) return undefined;
    const array = this.at(at) ?? near.item[0];
    const offset = at - array.start;
    return { array, index: array.indexAt(offset), offset, inside: array.holds(offset) };
  }

  /** As memory is now, so it is for a tracer to call. */
  valueAt(array: PlacedArray, index: number): Value {
    return array.read(this.#view(), array.start + array.offsetOf(index));
  }
}
