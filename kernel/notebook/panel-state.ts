import {
  byAddress,
  byName,
  type MapModel,
  type MapQuestion,
  narrow,
  type PanelState,
  wholeMap,
} from "../pictures/index.ts";
import { keptMaps, keyOfLedger, memoryOf, session } from "../runtime/index.ts";
import { notebook } from "./notebook.ts";

/** Changes whenever memory is allocated or released. */
export function memoryVersion(): number | undefined {
  return session.ledger?.memoryVersion;
}

/** Tells the extension about memory. It opens no device: that choice, and its errors, are the first cell's. */
export class PanelSource {
  /** The whole map that was last asked about, since a search asks again with each key. */
  #latest: { cell: number | undefined; version: number | undefined; map: MapModel | undefined } | undefined;

  state(): PanelState {
    const { ledger } = session;
    this.forget();
    return {
      version: 2,
      choice: session.choice,
      device: notebook.deviceStatus(),
      map: ledger && byName(wholeMap(memoryOf(ledger))),
      ledger: ledger && keyOfLedger(ledger),
      cells: [...new Set(ledger?.recent.known.map(({ cell }) => cell))].filter((cell) => cell > 0),
      poisoned: notebook.poisoned,
    };
  }

  answer({ by, keptAs, cell, filter, zoom }: MapQuestion): MapModel | undefined {
    const whole = keptAs === undefined ? this.#wholeMap(cell) : keptMaps.get(keptAs);
    return whole && (by === "name" ? byName : byAddress)(narrow(whole, { filter, zoom }));
  }

  /** Call when names may have changed. */
  forget(): void {
    this.#latest = undefined;
  }

  #wholeMap(cell: number | undefined): MapModel | undefined {
    const [{ ledger }, version] = [session, memoryVersion()];
    if (this.#latest && this.#latest.cell === cell && this.#latest.version === version)
      return this.#latest.map;
    const period = ledger?.recent.known.findLast(
      (each) => each.cell === (cell ?? ledger.recent.current.cell),
    );
    const map = ledger && period && wholeMap(memoryOf(ledger, period));
    // A question is answered only between cells.
    if (map?.moment) map.moment.ended = true;
    this.#latest = { cell, version, map };
    return map;
  }
}
