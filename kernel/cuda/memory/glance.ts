// For a debugger: an array's values, read so that the program cannot tell. It reports no fault, warns of
// nothing, orders no work, and waits only briefly.
import { type Ledger, pauseAfter } from "../../ledger/index.ts";
import { peek } from "../../runtime/index.ts";
import { messageOf } from "../../support/format.ts";
import { regionOf } from "./array.ts";
import { nest } from "./convert.ts";
import type { ArrayRegion } from "./dtypes.ts";
import { formatElement, headline } from "./preview.ts";
import { subregion } from "./views.ts";

export interface Glance {
  dtype: string;
  shape: readonly number[];
  headline: string;
  /** Why its values cannot be read now, if they cannot. */
  obstacle(): string | undefined;
  /** Elements as text, counted flat. Call only if there is no obstacle. */
  read(start: number, count: number): string[];
}

const WAIT_MS = 1_000;
/** After a wait in vain, the other arrays of a list are not waited for. */
const RETRY_MS = 3_000;

const neverWoken = new Int32Array(new SharedArrayBuffer(4));
let gaveUpAt = Number.NEGATIVE_INFINITY;

function becomesIdle(ledger: Ledger): boolean {
  const queues = [...ledger.contexts.all].flatMap((context) => [...context.queues]);
  const start = performance.now();
  const isPatient = start - gaveUpAt > RETRY_MS;
  while (queues.some((queue) => queue.busy && !ledger.query(queue))) {
    const waitedMs = performance.now() - start;
    if (!isPatient) return false;
    if (waitedMs > WAIT_MS) {
      gaveUpAt = performance.now();
      return false;
    }
    if (!ledger.driver.simulated) Atomics.wait(neverWoken, 0, 0, pauseAfter(waitedMs));
  }
  return true;
}

function obstacleTo({ fate, resource }: ArrayRegion): string | undefined {
  const { ledger } = resource;
  if (fate || !resource.alive) return "released";
  if (ledger.poison) return "a fault has ruined the device";
  if ([...ledger.contexts.all].some(({ capturing }) => capturing)) return "a graph is being captured";
  return ledger.quietly(
    () => (becomesIdle(ledger) ? undefined : "the device is still at work"),
    (error) => messageOf(error).split("\n")[0],
  );
}

function read(region: ArrayRegion, start: number, count: number): string[] {
  const { type, padded, rowBytes, length } = region.layout;
  const row = padded ? rowBytes / type.bytes : length;
  const texts: string[] = [];
  for (let at = start; at < start + count; at = start + texts.length) {
    const end = Math.min(start + count, at - (at % row) + row);
    const raw = new type.Raw(
      peek(subregion(region, at, end)).buffer,
      0,
      ((end - at) * type.bytes) / type.Raw.BYTES_PER_ELEMENT,
    );
    for (const value of nest(type, [end - at], raw) as unknown[]) texts.push(formatElement(value, type));
  }
  return texts;
}

/** Undefined for anything but a device or pinned array. */
export function glanceAt(value: unknown): Glance | undefined {
  const region = regionOf(value);
  if (!region) return undefined;
  return {
    dtype: region.layout.type.name,
    shape: region.layout.shape,
    headline: headline((value as object).constructor.name, region),
    obstacle: () => obstacleTo(region),
    read: (start, count) => read(region, start, count),
  };
}
