import { LabIcon } from "@jupyterlab/ui-components";
import { Widget } from "@lumino/widgets";
import type { MapModel } from "../../../kernel/pictures/map/model.ts";
import { narrowedSummary, stackSummary } from "../../../kernel/pictures/map/words.ts";
import type { PanelState } from "../../../kernel/pictures/panel.ts";
import { Asker, CellSlider, searchBox, WAITING } from "./controls.ts";
import { element, moveByArrows, replaceKeepingFocus } from "./dom.ts";
import type { Feed } from "./feed.ts";
import { NO_SUCH_CELL } from "./host.ts";
import type { Link } from "./link.ts";
import { listing, note } from "./listing.ts";
import { themeChanged } from "./theme.ts";

const icon = new LabIcon({
  name: "warpbook:memory",
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" width="16"><path class="jp-icon3" fill="#616161"
    d="M2 4h8v4H2zm10 0h10v4H12zM2 10h14v4H2zm16 0h4v4h-4zM2 16h5v4H2zm7 0h8v4H9z"/></svg>`,
});

function whyEmpty(link: Link | undefined): string {
  if (!link || link.kind === "other")
    return "Open a notebook or a console that runs on Warpbook to see its memory.";
  return link.state ? "No cell has used the device yet." : WAITING;
}

/** The side panel: the contexts and allocations of the notebook or console in front. Clicking one goes to its cell. */
export class MemoryPanel extends Widget {
  readonly #feed: Feed;
  /** What is listed, or being asked about. */
  #link: Link | undefined;
  #state: PanelState | undefined;
  /** The execution that is shown in place of the present. */
  #cell: number | undefined;
  #asker = this.#newAsker();
  readonly #owner = element("span", "wb-name wb-owner");
  readonly #filter = searchBox(() => this.update());
  readonly #slider = new CellSlider((cell, isLast) => {
    this.#cell = isLast ? undefined : cell;
    this.update();
  });
  readonly #stack = element("div", "wb-stack");
  readonly #status = element("div", "wb-count");
  readonly #tools = element("div", "wb-tools", this.#filter, this.#slider.node, this.#stack, this.#status);
  readonly #body = element("div", "wb-panel-body");

  constructor(feed: Feed) {
    super();
    this.#feed = feed;
    this.id = "warpbook-panel";
    this.title.icon = icon;
    this.title.caption = "CUDA memory";
    this.addClass("wb-panel");
    this.#status.role = "status";
    moveByArrows(this.#body);
    this.node.append(element("h2", "", "CUDA memory", this.#owner), this.#tools, this.#body);
    feed.changed.connect(() => {
      const { front } = feed;
      if (!front?.state || front !== this.#link || front.state !== this.#state) this.update();
      else this.#name(front);
    });
    themeChanged.connect(() => this.update());
  }

  protected override onAfterShow(): void {
    this.update();
  }

  protected override onActivateRequest(): void {
    this.#filter.focus();
  }

  protected override onUpdateRequest(): void {
    if (!this.isVisible) return;
    const link = this.#feed.front;
    const state = link?.state;
    const isAnother = link !== this.#link || state?.ledger !== this.#state?.ledger;
    [this.#link, this.#state] = [link, state];
    this.#asker.cancel();
    if (isAnother) {
      // A question to a busy kernel must not hold up those to another.
      this.#asker = this.#newAsker();
      this.#filter.value = "";
    }
    if (isAnother || !state?.cells.includes(this.#cell ?? 0)) this.#cell = undefined;
    this.#name(link);
    this.#tools.hidden = !state?.map;
    if (link && state?.map) this.#look(link, state.map, state.cells);
    else replaceKeepingFocus(this.#body, [note(whyEmpty(link))]);
  }

  #look(link: Link, present: MapModel, cells: number[]): void {
    const [filter, cell] = [this.#filter.value.trim(), this.#cell];
    this.#slider.offer(cells, cell);
    if (filter === "" && cell === undefined) this.#list(present);
    else
      void this.#asker.want(
        () => link.ask({ by: "name", filter, cell }),
        (map) => map && this.#list(map),
      );
  }

  #newAsker(): Asker<MapModel | undefined> {
    return new Asker(() => {
      this.#status.textContent = WAITING;
    });
  }

  #name(link: Link | undefined): void {
    this.#owner.textContent = link && link.kind !== "other" ? link.host.title.label : "";
  }

  #list(map: MapModel): void {
    this.#stack.textContent = map.moment ? stackSummary(map.moment) : "";
    this.#status.textContent = narrowedSummary(map);
    const goTo = async (count: number | undefined): Promise<void> => {
      const found = await this.#feed.goTo(this.#link, { count, id: map.cellIds?.[count ?? 0] });
      this.#status.textContent = found ? narrowedSummary(map) : NO_SUCH_CELL;
    };
    const ruined = this.#state?.poisoned
      ? [note("A fault has ruined this process's use of the device. Run %recover.")]
      : [];
    replaceKeepingFocus(this.#body, [...ruined, ...listing(map, goTo)]);
  }
}
