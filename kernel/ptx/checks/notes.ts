import type { Codegen, Extent } from "./addresses.ts";
import type { Check } from "./checks.ts";
import { MISALIGNED, ORIGIN, siteWord } from "./layout.ts";

/** Operands that describe a thread's bad accesses at one site. */
export interface BadAccesses {
  extent: Extent;
  /** How many distances are within bounds. */
  room: string;
  /** Distances from the start of the bounds. */
  first: string;
  latest: string;
}

/** Emits what keeps bad accesses in the thread's frame, which must be open. `site` is a number, or a register with a site word. */
export function noteFaults(
  codegen: Codegen,
  { access, pointer }: Check,
  site: number | string,
  bad: BadAccesses,
): void {
  const { emitter, frame, tracker, catalog } = codegen;
  const { bits, origin, start, end, mayBeUnknown } = bad.extent;
  const offsetOf = (distance: string): string => {
    if (bits === 32) return emitter.compute("b64", "cvt.s64.s32", distance);
    if (!mayBeUnknown) return distance;
    const known = emitter.test("ne.u32", origin, ORIGIN.unknown);
    return emitter.plus(distance, emitter.compute("b64", "selp.b64", 0, start, known), 64);
  };
  const fixed = typeof site === "number";
  const word = fixed ? siteWord(site, access.align, access.elementBytes) : site;
  const misaligned = typeof word === "number" ? word + MISALIGNED : emitter.plus(word, MISALIGNED, 32);
  const inside = emitter.test(`lt.u${bits}`, bad.first, bad.room);
  frame.note(catalog.note(fixed ? site : access.action, tracker.invariantOrigin(pointer)), {
    first: offsetOf(bad.first),
    latest: offsetOf(bad.latest),
    site: emitter.compute("b32", "selp.b32", misaligned, word, inside),
    origin,
    start: emitter.resize(start, bits, 64),
    end: emitter.resize(end, bits, 64),
  });
}
