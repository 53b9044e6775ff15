import type { Call } from "../call.ts";
import type { Stream } from "../work/streams.ts";

/** An `out` is a pointer that must not be null. The last four are structs by value, and come as their fields. */
export type ParameterType =
  "out" | "pointer" | "size" | "int" | "uint" | "dim3" | "extent" | "pitched" | "location";

/** Throws a `Refusal` to fail. What it returns is the function's result, and leaves the last error alone. */
// biome-ignore lint/suspicious/noConfusingVoidType: most handlers end with a call that returns nothing.
export type Handler = (call: Call, ...args: number[]) => number | void;

/** One function of the CUDA runtime. */
export interface Served {
  parameters: ParameterType[];
  /** How many numbers they come as. */
  count: number;
  /** Where the `out` pointers are among its numbers. */
  outs: number[];
  handler: Handler;
}

const WIDTHS: Partial<Record<ParameterType, number>> = { dim3: 3, extent: 3, pitched: 4, location: 2 };

/** `serve("out size", (call, pointer, bytes) => …)`. Handles are pointers. */
export function serve(types: string, handler: Handler): Served {
  const parameters = types.split(" ").filter(Boolean) as ParameterType[];
  const numbers = parameters.flatMap((type) => Array<ParameterType>(WIDTHS[type] ?? 1).fill(type));
  return {
    parameters,
    count: numbers.length,
    outs: numbers.flatMap((type, index) => (type === "out" ? index : [])),
    handler,
  };
}

export type Calls = Record<string, Served>;

/** A copy or a fill. */
export interface Transfer {
  submit(call: Call, stream: Stream, synchronous: boolean): void;
}

/** A function that works in the default stream, and its twin that takes a stream after the same parameters. */
export function withAsync(
  name: string,
  types: string,
  describe: (call: Call, ...args: number[]) => Transfer,
): Calls {
  const submit = (call: Call, handle: number, args: number[], synchronous: boolean): void => {
    const stream = call.stream(handle);
    describe(call, ...args).submit(call, stream, synchronous);
  };
  return {
    [name]: serve(types, (call, ...args) => submit(call, 0, args, true)),
    [`${name}Async`]: serve(`${types} pointer`, (call, ...args) =>
      submit(call, args.pop() as number, args, false),
    ),
  };
}
