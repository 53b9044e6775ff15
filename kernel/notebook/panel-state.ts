import { buildMap, type PanelState } from "../pictures/index.ts";
import { memoryOf, session } from "../runtime/index.ts";
import { notebook } from "./notebook.ts";

/** Changes whenever memory is allocated or released. */
export function memoryVersion(): number | undefined {
  return session.ledger?.memoryVersion;
}

/** It opens no device: a panel must not take that choice, or its errors, from the first cell. */
export function panelState(): PanelState {
  const { ledger } = session;
  const cellIds: PanelState["cellIds"] = {};
  for (const { createdIn } of ledger?.live ?? []) {
    if (createdIn.cellId !== undefined) cellIds[createdIn.count] = createdIn.cellId;
  }
  const map = ledger && buildMap(memoryOf(ledger));
  return {
    version: 1,
    choice: session.choice,
    device: notebook.deviceStatus(),
    map,
    poisoned: notebook.poisoned,
    cellIds,
  };
}
