import type { Observer } from "../observer.ts";
import type { ThreadBlock } from "./block.ts";
import { lanesWhere, lowestLane } from "./gates.ts";
import type { Warp } from "./warp.ts";

/** After `lanes` have met at a warp-wide instruction, tells the observer where its mask did not fit them. */
export function checkMask(block: ThreadBlock, observer: Observer, warp: Warp, lanes: number): void {
  const at = block.translation.blocks[warp.metAt];
  const { gate } = at;
  if (gate?.kind !== "warp" || gate.wholeWarp) return;
  if (gate.readAbsent?.(lanes, warp)) observer.oddValue("absent-lane", gate.position);
  const mask = warp.get(lowestLane(lanes), 0);
  if (mask === lanes) return;
  const omitted = lanes & ~mask;
  const caller = (among: number): number => warp.thread(lowestLane(among));
  if (omitted !== 0) {
    observer.badMask({ at: block.locate(caller(omitted), gate.position), mask, lanes: omitted });
    return;
  }
  // A mask may name lanes that have exited, but not those that went round the instruction.
  const exited = mask & warp.present & ~lanes;
  const bypass = block.bypassOf(warp, exited, at);
  if (!bypass) return;
  const missing = lanesWhere(exited, (lane) => block.bypassOf(warp, 1 << lane, at) !== undefined);
  observer.badMask({ at: block.locate(caller(lanes), gate.position), mask, lanes: missing, bypass });
}
