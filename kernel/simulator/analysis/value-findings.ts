// Findings about warps and NaNs, from what the engine and a replay say of them.
import type { Operation, ThreadAt } from "../../driver/index.ts";
import { addressOf } from "../engine/index.ts";
import { WARP_SIZE } from "../engine/layout.ts";
import type { BadMask } from "../engine/observer.ts";
import type { StoredNaN } from "./data-flow.ts";
import { type Event, positionOf } from "./event.ts";
import { type Found, threadAt } from "./findings.ts";
import type { Locator } from "./locator.ts";
import type { Birth } from "./non-finite.ts";
import type { AbsentRead } from "./triage.ts";

function placeOf(event: Event, locator: Locator): ThreadAt {
  return locator.thread(positionOf(event), event.thread);
}

export function maskFinding({ at, mask, lanes, bypass }: BadMask): Found {
  const common = { kind: "warp-mask", warning: true, at: threadAt(at), mask, lanes, count: 1 } as const;
  return { ...common, problem: bypass ? { kind: "bypassed", by: threadAt(bypass) } : { kind: "omitted" } };
}

export function absentFinding(
  { shuffle, use, mask, lanes }: AbsentRead,
  locator: Locator,
  threads: number,
): Found {
  const inBlock = shuffle.thread % threads;
  const warpLanes = Math.min(WARP_SIZE, threads - (inBlock - (inBlock % WARP_SIZE)));
  return {
    kind: "warp-mask",
    warning: true,
    at: placeOf(shuffle, locator),
    mask,
    lanes,
    count: 1,
    problem: { kind: "absent", use: placeOf(use, locator), warpLanes },
  };
}

export function nanFinding(stored: StoredNaN, locator: Locator): Found {
  const { birth, offset, bytes } = stored;
  const operation = (each: Birth): Operation => {
    const { step, type, operands, inputs, result } = each;
    return { ...placeOf(each, locator), opcode: step.instruction.opcode, type, operands, inputs, result };
  };
  return {
    kind: "nan",
    warning: true,
    at: operation(birth),
    overflow: birth.overflow && operation(birth.overflow),
    stored: placeOf(stored, locator),
    place: { space: "global", address: addressOf(offset), bytes },
    count: 1,
  };
}
