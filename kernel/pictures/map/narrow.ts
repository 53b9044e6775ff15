// Filtering and zooming: both give a smaller map to draw in the usual way.
import { escapeRegExp } from "../../support/format.ts";
import {
  type Block,
  countAllocations,
  type MapContext,
  type MapModel,
  type Space,
  totalOf,
} from "./model.ts";
import { blockTraits } from "./words.ts";

/** A range of addresses, in one context or in all. */
export interface Zoom {
  context?: number;
  space: Space;
  start: number;
  end: number;
}

export interface Query {
  filter?: string;
  zoom?: Zoom;
}

const CELL = /(?:^|\s)cell (\d+)(?=\s|$)/;

/**
 * `cell 3` asks for what that cell made. Any other text may be anywhere in a name, but must begin a word of a
 * type and be whole words of a context, or else `x` would find all that is in a "context".
 */
function matcher(filter: string, context: MapContext): (block: Block) => boolean {
  const query = filter.toLowerCase();
  const cell = CELL.exec(query)?.[1];
  const text = query.replace(CELL, "").trim();
  const word = `(?<![\\p{L}\\d])${escapeRegExp(text)}`;
  const beginsWord = new RegExp(word, "iu");
  const isContext = new RegExp(`${word}(?![\\p{L}\\d])`, "iu").test(context.name);
  // A list is shown as `tiles[…]`, and a map's members too.
  const parts = text.endsWith("[…]") ? ["[", ".get("].map((opening) => text.slice(0, -3) + opening) : [text];
  const inName = (name: string): boolean => parts.some((part) => name.includes(part));
  const inCell = ({ firstCell = 0, lastCell = 0 }: Block): boolean =>
    cell === undefined || (firstCell <= Number(cell) && Number(cell) <= lastCell);
  return (block) =>
    inCell(block) &&
    (isContext ||
      inName(block.name.toLowerCase()) ||
      beginsWord.test(block.type ?? "") ||
      beginsWord.test(blockTraits(block)) ||
      (text === "unnamed" && block.name === "" && block.count === 1 && block.state === "live"));
}

export function narrow(model: MapModel, query: Query): MapModel {
  const [filter, { zoom }] = [query.filter?.trim() ?? "", query];
  if (filter === "" && !zoom) return model;
  const inView = (block: Block): boolean => !zoom || (zoom.start <= block.start && block.end <= zoom.end);
  const contexts = model.contexts
    .filter(({ id }) => id === (zoom?.context ?? id))
    .map((context) => {
      const matches = matcher(filter, context);
      const lanes = context.lanes
        .filter(({ space }) => !zoom || space === zoom.space)
        .map(({ space, blocks: all }) => {
          const blocks = all.filter((block) => inView(block) && matches(block));
          return { space, blocks, ...totalOf(blocks) };
        });
      return { ...context, lanes: lanes.filter((lane) => lane.blocks.length > 0) };
    })
    .filter((context) => context.lanes.length > 0);
  const [found, of] = [countAllocations({ contexts }), model.narrowed?.of ?? countAllocations(model)];
  return { ...model, contexts, narrowed: { filter, zoomed: zoom !== undefined, found, of } };
}
