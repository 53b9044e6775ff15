// How an error leads to the debugger.
import type { MacroValue } from "../../compiler/index.ts";
import type { ObjectCode } from "../modules/object-code.ts";
import { sessionOf } from "../session/session-of.ts";
import type { Fault, Index3 } from "./fault.ts";
import type { CheckedEntry } from "./kernel.ts";

/** The number of the launch of each fault that lies in a thread whose source is at hand. */
export const steppable: WeakMap<Fault, number> = new WeakMap();

function written([x, y, z]: Index3): string {
  return z > 0 ? `[${x}, ${y}, ${z}]` : y > 0 ? `[${x}, ${y}]` : String(x);
}

function literal(value: MacroValue): string {
  return typeof value === "bigint" ? `${value}n` : JSON.stringify(value);
}

/** `.with({ TILE: 32 })` for a variant, and nothing for other code. */
export function callOfWith({ origin }: ObjectCode): string {
  const values = Array.from(origin?.macros ?? [], ([name, value]) => `${name}: ${literal(value)}`);
  return values.length > 0 ? `.with({ ${values.join(", ")} })` : "";
}

/** The code that gives a launch to the debugger. `which` names the kernel, if that code cannot. */
export interface DebugCall {
  call: string;
  which?: string;
}

/** Outside a notebook no variables can be seen, and a kernel is taken to have one of its own name. */
export function debugCallOf({ module, objectCode, signature }: CheckedEntry): DebugCall {
  const { spellKernel } = sessionOf(module).hooks;
  const { name } = signature;
  const code = objectCode.deref();
  const assumed = code && /^\w+$/.test(name) ? name + callOfWith(code) : undefined;
  const spelled = code && spellKernel ? spellKernel(code, signature) : assumed;
  const label = code?.origin?.label;
  return {
    call: `${spelled ?? "kernel"}.debug(config, ...args)`,
    which: spelled ? undefined : `${name}${label ? ` with ${label}` : ""}`,
  };
}

/** `To see it: …`, or `To see it, in sum<float>: …`. */
export function hintLine(purpose: string, { call, which }: DebugCall, question: string): string {
  return `To ${purpose}${which ? `, in ${which}` : ""}: ${call}.${question}`;
}

/** The last line of a `KernelFault`. */
export function debugHint({ block, thread }: Fault, call: DebugCall): string {
  return hintLine(
    "step through that thread",
    call,
    `thread({ block: ${written(block)}, thread: ${written(thread)} })`,
  );
}
