import { byAddress, isComplete } from "../../../kernel/pictures/map/bound.ts";
import { type StoredMap, unpack } from "../../../kernel/pictures/map/inventory.ts";
import type { MapModel } from "../../../kernel/pictures/map/model.ts";
import { narrow, type Query } from "../../../kernel/pictures/map/narrow.ts";
import type { Link } from "./link.ts";

/** Finds what matches in a stored map: in the map itself if all is there, and else by asking the runner. */
export class MapSearch {
  readonly stored: StoredMap;
  #whole: MapModel | undefined;

  constructor(stored: StoredMap) {
    this.stored = stored;
  }

  /** The filter that it was drawn with. */
  get filter(): string {
    return this.stored.narrowed?.filter ?? "";
  }

  /** The executions that can be shown in its place, with its own. */
  cells(link: Link | undefined): number[] {
    const { ledger, moment } = this.stored;
    if (!moment || !ledger || link?.state?.ledger !== ledger) return [];
    const { cells } = link.state;
    return cells.includes(moment.cell) ? cells : [...cells, moment.cell].sort((a, b) => a - b);
  }

  /** Undefined if that takes the runner. */
  find(query: Query): MapModel | undefined {
    const { stored } = this;
    if (!query.zoom && query.filter === this.filter) return stored;
    this.#whole ??= stored.inventory
      ? unpack(stored, stored.inventory)
      : isComplete(stored)
        ? stored
        : undefined;
    return this.#whole && byAddress(narrow(this.#whole, query));
  }

  async ask(link: Link | undefined, query: Query): Promise<MapModel | undefined> {
    const { keptAs } = this.stored;
    return keptAs === undefined ? undefined : link?.ask({ by: "address", keptAs, ...query });
  }

  /** What the merged blocks alone can tell. */
  guess(query: Query): MapModel {
    return { ...narrow(this.stored, query), unsure: true };
  }
}
