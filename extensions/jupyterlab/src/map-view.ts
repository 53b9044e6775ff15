import type { StoredMap } from "../../../kernel/pictures/map/inventory.ts";
import { countAllocations, type MapModel } from "../../../kernel/pictures/map/model.ts";
import type { Zoom } from "../../../kernel/pictures/map/narrow.ts";
import { narrowedSummary } from "../../../kernel/pictures/map/words.ts";
import { Asker, CellSlider, searchBox, WAITING } from "./controls.ts";
import { button, element, withOwnKeys } from "./dom.ts";
import type { Feed } from "./feed.ts";
import { type CellMark, NO_SUCH_CELL } from "./host.ts";
import { MapCanvas } from "./map-canvas.ts";
import { MapSearch } from "./map-search.ts";

const WIDTHS = { least: 440, most: 1000 };

const HINT = "Click a group to zoom in, or an array to go to its cell.";

/** A map with a search box, a zoom and a slider through recent executions. */
export class MapView {
  readonly node: HTMLElement;
  readonly #feed: Feed;
  readonly #search: MapSearch;
  readonly #zooms: Zoom[] = [];
  /** The execution that is shown in place of the map's own. */
  #cell: number | undefined;
  #shown: MapModel;
  #width = 880;
  // A search is through everything, not through what was zoomed into before it.
  readonly #filter = searchBox(() => this.#zoomOutBy(this.#zooms.length));
  readonly #zoomOut = button("wb-button", () => this.#zoomOutBy(1), "Zoom out");
  readonly #slider = new CellSlider((cell) => {
    this.#cell = cell === this.#search.stored.moment?.cell ? undefined : cell;
    this.#refresh();
  });
  readonly #status = element("span", "wb-count");
  readonly #tools = element("div", "wb-tools", this.#filter, this.#zoomOut, this.#slider.node, this.#status);
  readonly #asker = new Asker<MapModel | undefined>(() => {
    this.#status.textContent = WAITING;
  });
  readonly #canvas = new MapCanvas({
    zoomIn: (zoom) => this.#zoomIn(zoom),
    goTo: (cell) => this.#goTo(cell),
  });

  /** Throws if the map cannot be drawn. */
  constructor(stored: StoredMap, feed: Feed) {
    this.#feed = feed;
    this.#search = new MapSearch(stored);
    this.#shown = stored;
    this.#filter.value = this.#search.filter;
    this.#status.role = "status";
    this.node = withOwnKeys(element("div", "wb-map", this.#tools, this.#canvas.node));
    this.#canvas.node.addEventListener("keydown", ({ key }) => key === "Escape" && this.#zoomOutBy(1));
    this.#refresh();
  }

  fitTo(available: number): void {
    const width = Math.floor(Math.min(WIDTHS.most, Math.max(WIDTHS.least, available)));
    if (available === 0 || width === this.#width) return;
    this.#width = width;
    this.draw();
  }

  draw(): void {
    this.#canvas.draw(this.#shown, this.#width);
  }

  /** Call when the runner has news. */
  offerCells(): void {
    const { stored } = this.#search;
    const cells = this.#search.cells(this.#feed.around(this.node));
    const isLost = this.#cell !== undefined && !cells.includes(this.#cell);
    if (isLost) this.#cell = undefined;
    this.#slider.offer(cells, this.#cell ?? stored.moment?.cell);
    this.#tools.hidden = cells.length < 2 && !stored.narrowed && countAllocations(stored) === 0;
    if (isLost) this.#refresh();
  }

  #refresh(): void {
    const [query, cell] = [{ filter: this.#filter.value.trim(), zoom: this.#zooms.at(-1) }, this.#cell];
    const link = () => this.#feed.around(this.node);
    const found = cell === undefined ? this.#search.find(query) : undefined;
    if (found) {
      this.#asker.cancel();
      this.#show(found);
    } else if (cell === undefined) {
      void this.#asker.want(
        () => this.#search.ask(link(), query),
        (map) => this.#show(map ?? this.#search.guess(query)),
      );
    } else {
      void this.#asker.want(
        async () => link()?.ask({ by: "address", cell, ...query }),
        (map) =>
          this.#show(map ?? this.#shown, map ? undefined : `The map of cell ${cell} is no longer kept.`),
      );
    }
  }

  #show(map: MapModel, problem?: string): void {
    this.#shown = map;
    this.draw();
    this.#status.textContent = problem ?? (narrowedSummary(map) || HINT);
    const zoomed = this.#zooms.length > 0;
    if (!zoomed && document.activeElement === this.#zoomOut) this.#canvas.focus();
    this.#zoomOut.disabled = !zoomed;
  }

  #zoomIn(zoom: Zoom): void {
    if (JSON.stringify(zoom) === JSON.stringify(this.#zooms.at(-1))) return;
    this.#zooms.push(zoom);
    this.#refresh();
  }

  #zoomOutBy(steps: number): void {
    this.#zooms.splice(this.#zooms.length - steps);
    this.#refresh();
  }

  async #goTo(cell: CellMark): Promise<void> {
    if (await this.#feed.goTo(this.#feed.around(this.node), cell)) return;
    this.#status.textContent = cell.count === undefined ? "No cell made it." : NO_SUCH_CELL;
  }
}
