import { type DrawnMap, drawMap } from "../../../kernel/pictures/map/draw.ts";
import type { MapModel } from "../../../kernel/pictures/map/model.ts";
import type { Zoom } from "../../../kernel/pictures/map/narrow.ts";
import { blockFacts, keptBlockFacts } from "../../../kernel/pictures/map/words.ts";
import type { Box } from "../../../kernel/pictures/scene.ts";
import { hex } from "../../../kernel/pictures/text.ts";
import { formatBytes } from "../../../kernel/support/format.ts";
import { button, element, moveByArrows, replaceKeepingFocus, withKey } from "./dom.ts";
import type { CellMark } from "./host.ts";
import { svgOf } from "./theme.ts";

export interface MapActions {
  zoomIn(zoom: Zoom): void;
  goTo(cell: CellMark): void;
}

/** A map, drawn by the code that draws the PNG, with a button over each block. */
export class MapCanvas {
  readonly node: HTMLElement;
  readonly #canvas = element("div", "wb-canvas");
  readonly #tooltip = element("div", "wb-tooltip");
  readonly #actions: MapActions;

  constructor(actions: MapActions) {
    this.#actions = actions;
    this.#tooltip.role = "tooltip";
    Object.assign(this.#canvas, { role: "group", ariaLabel: "Memory map" });
    moveByArrows(this.#canvas);
    this.node = element("div", "wb-frame", this.#canvas, this.#tooltip);
  }

  /** Throws if the model cannot be drawn. */
  draw(model: MapModel, width: number): void {
    const { scene, tiles, driverBlocks } = drawMap(model, width);
    const kept = driverBlocks.map(({ block, bar }): Target => {
      const zoom = { space: "device", start: block.address, end: block.address + block.bytes } as const;
      const node = withKey(
        `block ${zoom.start}`,
        button("wb-block", () => this.#actions.zoomIn(zoom)),
      );
      return { node, bar, facts: keptBlockFacts(block) };
    });
    const targets = [...kept, ...tiles.map((tile) => this.#targetOf(tile, model))];
    for (const { node, bar, facts } of targets) {
      // In shares, since a map that is wider than its output is shrunk.
      const box = {
        left: bar.x / scene.width,
        width: bar.width / scene.width,
        top: bar.y / scene.bottom,
        height: bar.height / scene.bottom,
      };
      for (const [side, share] of Object.entries(box)) node.style.setProperty(side, `${100 * share}%`);
      node.ariaLabel = facts.join(", ");
      for (const type of ["pointerenter", "focus"])
        node.addEventListener(type, () => this.#showTip(facts, node));
      for (const type of ["pointerleave", "blur"]) node.addEventListener(type, () => this.#hideTip());
    }
    this.#hideTip();
    this.node.style.width = `${scene.width}px`;
    replaceKeepingFocus(this.#canvas, [svgOf(scene), ...targets.map(({ node }) => node)]);
  }

  focus(): void {
    this.#canvas.querySelector("button")?.focus();
  }

  #targetOf({ tile, bar, context, lane }: DrawnMap["tiles"][number], model: MapModel): Target {
    const { block, start, end } = tile;
    if (!block) {
      const facts = [`${model.narrowed?.filter ? "Left out:" : "Gap of"} ${formatBytes(end - start)}`];
      return { node: element("span", "wb-gap"), bar, facts: [...facts, `${hex(start)} to ${hex(end)}`] };
    }
    const { firstCell: count } = block;
    const node =
      block.count > 1
        ? button("wb-tile wb-group", () =>
            this.#actions.zoomIn({ context: context.id, space: lane.space, start, end }),
          )
        : button("wb-tile", () => this.#actions.goTo({ count, id: model.cellIds?.[count ?? 0] }));
    return { node: withKey(`${context.id} ${lane.space} ${start}`, node), bar, facts: blockFacts(block) };
  }

  /** Above the tile, where there is always room, and inside the output, which clips. */
  #showTip([title, ...details]: string[], target: HTMLElement): void {
    const tip = this.#tooltip;
    tip.replaceChildren(element("strong", "", title), ...details.map((line) => element("div", "", line)));
    tip.style.left = "0";
    tip.hidden = false;
    tip.style.left = `${Math.max(0, Math.min(target.offsetLeft, this.node.clientWidth - tip.offsetWidth - 4))}px`;
    tip.style.top = `${Math.max(0, target.offsetTop - tip.offsetHeight - 22)}px`;
  }

  #hideTip(): void {
    this.#tooltip.hidden = true;
  }
}

interface Target {
  node: HTMLElement;
  bar: Box;
  facts: string[];
}
