// What the runner and the extension say to each other, over a comm. Every page hears every message.
import type { MapModel } from "./map/model.ts";
import type { Query } from "./map/narrow.ts";

export const PANEL_TARGET = "warpbook.panel";

/** Sent whenever it changes. */
export interface PanelState {
  version: 2;
  /** The device as it was asked for, such as `auto`. */
  choice: string;
  /** These are absent until a cell has opened the device. */
  device?: { name: string; simulated: boolean };
  /** Memory as it stands, by name. */
  map?: MapModel;
  ledger?: string;
  /** The counts of the executions that can be asked for, oldest first. */
  cells: number[];
  /** Whether a fault has ruined the process. */
  poisoned: boolean;
}

/** Asks for part of a map: of the one `keptAs`, or at the end of `cell`, or else of memory as it stands. */
export interface MapQuestion extends Query {
  by: "address" | "name";
  keptAs?: string;
  cell?: number;
}

export interface MapAnswer {
  /** Absent if that map is forgotten. */
  answer?: MapModel;
}
