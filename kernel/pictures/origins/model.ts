/** Some elements of an array. */
export interface MarkedArray {
  name: string;
  shape: readonly number[];
  type: string;
  /** `index`: they chose a place to read or write, and are no part of the value. */
  role: "written" | "read" | "index";
  /** Flat, ascending, each once. */
  indexes: readonly number[];
  /** If there is only one, and it has a value. */
  value?: string;
}

export interface WriteRow {
  /** As `thread()` takes them. */
  block: string;
  thread: string;
  /** `line 12` */
  place?: string;
  source?: string;
  value: string;
}

/** Where one element came from. */
export interface Origins {
  kernel: string;
  target: MarkedArray;
  /** Of all its writes. */
  count: number;
  /** If there are many: the first few, and the last. */
  writes: WriteRow[];
  arrays: MarkedArray[];
  notes: string[];
}
