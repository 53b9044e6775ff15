import { type Contents, formatContents } from "../../ledger/index.ts";
import { formatBytes } from "../../support/format.ts";
import { countOf } from "../../support/shapes.ts";

/** A third axis this short is taken for an image's channels. */
const MOST_CHANNELS = 4;

/** All that is known here of an element's type. */
export interface ElementType {
  readonly name: string;
  readonly bytes: number;
}

/** What memory holds when nobody has said. */
export const BYTE: ElementType = { name: "uint8", bytes: 1 };

/** How an array's elements lie in memory: `rows` of `rowBytes`, `pitch` apart. */
export class Layout<Type extends ElementType = ElementType> implements Contents {
  readonly type: Type;
  readonly shape: readonly number[];
  readonly length: number;
  readonly byteLength: number;
  readonly rows: number;
  readonly rowBytes: number;
  readonly pitch: number;

  /** Without `padding`, the rows touch. */
  constructor(type: Type, shape: readonly number[], padding?: { rowBytes: number; pitch: number }) {
    this.type = type;
    this.shape = shape;
    this.length = countOf(shape);
    this.byteLength = this.length * type.bytes;
    if (this.byteLength > Number.MAX_SAFE_INTEGER) {
      throw new RangeError(
        `shape is too large: ${formatContents(this)} would take ${formatBytes(this.byteLength)}`,
      );
    }
    this.rowBytes = padding?.rowBytes ?? rowLength(shape) * type.bytes;
    this.pitch = padding?.pitch ?? this.rowBytes;
    this.rows = this.rowBytes === 0 ? 0 : this.byteLength / this.rowBytes;
  }

  get dtype(): string {
    return this.type.name;
  }

  /** Whether there are gaps between its elements. */
  get padded(): boolean {
    return this.pitch !== this.rowBytes && this.rows > 1;
  }

  /** Bytes from its start to the end of its last row's padding. */
  get extent(): number {
    return this.rows * this.pitch;
  }
}

function rowLength(shape: readonly number[]): number {
  const last = shape.length === 0 ? 1 : shape[shape.length - 1];
  return shape.length >= 3 && last <= MOST_CHANNELS ? last * shape[shape.length - 2] : last;
}
