// What the calls that allocate and free have in common.

import type { Resource } from "../../ledger/index.ts";
import { BYTE, Layout } from "../../runtime/index.ts";
import { formatBytes, formatCount } from "../../support/format.ts";
import { countOf } from "../../support/shapes.ts";
import type { Call } from "../call.ts";
import { writeWord } from "../glue/memory.ts";
import { describeMemory, howFreed, locate, type Memory, whatIs } from "../locate.ts";
import { invalid, refuse } from "../refusal.ts";

/** More than any machine has, and still an exact number. */
const ABSURD_BYTES = 2 ** 48;

/** Makes memory of that shape with `make`, and stores its address at `pointer`. No bytes give a null pointer. */
export function allocate(
  call: Call,
  pointer: number,
  shape: number[],
  make: (contents: Layout, name: string | undefined) => Resource,
): Resource | undefined {
  const bytes = countOf(shape);
  writeWord(pointer, 0);
  if (bytes === 0) return undefined;
  if (bytes > ABSURD_BYTES)
    refuse(
      "MemoryAllocation",
      `it asks for ${formatBytes(bytes)}`,
      ...(bytes >= 2 ** 63 ? ["That is a negative number as a size_t: did an `int` overflow?"] : []),
    );
  const resource = call.own(make(new Layout(BYTE, shape), call.resultName()));
  writeWord(pointer, resource.hostAddress || resource.address);
  return resource;
}

function remedyFor({ kind, resource, variable }: Memory): string[] {
  if (kind === "pageable") return ["Memory from malloc goes to free, and from new to delete."];
  if (!resource || variable) return [];
  if (resource.traits.includes("registered"))
    return ["Use cudaHostUnregister, and then free it as it was allocated."];
  return [`Use ${kind === "pinned" ? "cudaFreeHost" : "cudaFree"}.`];
}

/** The allocation that starts at a pointer which a call is to free. */
export function allocationToFree(call: Call, address: number, kind: "device" | "pinned"): Resource {
  const { runtime, ledger } = call;
  const memory = locate(runtime, address);
  const { resource, start } = memory;
  // A GPU's driver may keep freed pinned memory mapped, which then passes for ordinary memory.
  const earlier =
    memory.kind === "freed"
      ? resource
      : memory.kind === "pageable" && kind === "pinned"
        ? ledger.hostAddresses.at(address)
        : undefined;
  if (earlier && !earlier.traits.includes("registered"))
    invalid(`${describeMemory({ ...memory, resource: earlier })} ${howFreed(earlier)} already`);
  if (resource?.kind !== kind || resource.traits.includes("registered"))
    invalid(whatIs(runtime, memory, call.argument(0) ?? "its pointer"), ...remedyFor(memory));
  if (address !== start)
    invalid(
      `its pointer is ${formatCount(address - start)} bytes into ${describeMemory(memory)}, and only the start can be freed`,
    );
  return resource;
}

/** Frees memory or an array, after all work that may use it. */
export function free(call: Call, resource: Resource): void {
  const { runtime, ledger } = call;
  runtime.captures.admitUnsafe(call);
  runtime.scheduler.waitForAll(ledger.contexts.all);
  if (!resource.traits.includes("registered")) runtime.watch.quarantine(call.site, resource);
  call.release([resource]);
}
