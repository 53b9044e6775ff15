import { type Ledger, snapshotOf } from "../../ledger/index.ts";
import type { MemoryState, Overrun, Picture } from "../../pictures/index.ts";
import { mapPicture } from "../../pictures/index.ts";
import { memoryState } from "./memory-state.ts";

/** Memory as it stands. It makes no context. */
export function memoryOf(ledger: Ledger): MemoryState {
  const state = memoryState(snapshotOf(ledger));
  if (state.devices.length > 0) return state;
  const { ordinal, name, totalBytes } = ledger.device();
  return { ...state, devices: [{ ordinal, name, totalBytes, simulated: ledger.driver.simulated }] };
}

/** It holds no arrays, and is drawn only if it is shown. */
export function memoryMapOf(ledger: Ledger, overruns: Overrun[] = []): Picture {
  return mapOfState({ ...memoryOf(ledger), overruns });
}

const states = new WeakMap<Picture, MemoryState>();

export function mapOfState(state: MemoryState): Picture {
  const map = mapPicture(state);
  states.set(map, state);
  return map;
}

/** The plain data behind a map, from which another process can draw it. */
export function stateOfMap(map: Picture): MemoryState | undefined {
  return states.get(map);
}
