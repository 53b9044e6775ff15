import type { Fault, Index3 } from "./fault.ts";

/** The number of the launch of each fault that lies in a thread whose source is at hand. */
export const steppable: WeakMap<Fault, number> = new WeakMap();

function written([x, y, z]: Index3): string {
  return z > 0 ? `[${x}, ${y}, ${z}]` : y > 0 ? `[${x}, ${y}]` : String(x);
}

/** The last line of a `KernelFault`. `debugged` is the code that gives its launch to the debugger. */
export function debugHint({ block, thread }: Fault, debugged: string): string {
  return `To step through that thread: ${debugged}.thread({ block: ${written(block)}, thread: ${written(thread)} })`;
}
