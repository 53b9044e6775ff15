// The body of the side panel: devices, contexts, and a row for each name.
import {
  type Block,
  type Lane,
  type MapContext,
  type MapDevice,
  type MapModel,
  totalOf,
} from "../../../kernel/pictures/map/model.ts";
import * as words from "../../../kernel/pictures/map/words.ts";
import { MEMORY_STYLE, SHARE_PAINT } from "../../../kernel/pictures/memory-style.ts";
import { dotted } from "../../../kernel/pictures/text.ts";
import { countedName, formatBytes, plural } from "../../../kernel/support/format.ts";
import { button, element, simulatedTag, withKey } from "./dom.ts";
import { palette } from "./theme.ts";

type GoTo = (cell: number | undefined) => void;

export const note = (text: string): HTMLElement => element("p", "wb-note", text);

function painted(className: string, { owner }: words.Share): HTMLElement {
  const { fill, stroke = fill } = SHARE_PAINT[owner];
  const node = element("span", className);
  Object.assign(node.style, { background: palette()[fill], borderColor: palette()[stroke] });
  return node;
}

function deviceView(device: MapDevice, model: MapModel): HTMLElement {
  const shares = words.sharesOf(device);
  const bar = element("div", "wb-usage");
  for (const share of shares.filter(({ owner, bytes }) => owner !== "free" && bytes > 0)) {
    bar.appendChild(painted("", share)).style.width = `${(100 * share.bytes) / device.totalBytes}%`;
  }
  const title = element("h3", "", element("span", "wb-name", words.deviceTitle(device, model)));
  if (device.simulated) title.append(simulatedTag());
  const keys = shares.map((share) => element("li", "", painted("wb-swatch", share), share.label));
  return element("section", "wb-device", title, bar, element("ul", "wb-shares", ...keys));
}

function rowView(block: Block, largest: number, goTo: GoTo): HTMLElement {
  const bar = element("span", "wb-size-bar");
  bar.style.width = `${(100 * block.bytes) / largest}%`;
  bar.style.background = palette()[MEMORY_STYLE[block.kind].strong];
  const title = countedName(block.state === "idle" ? "idle" : block.name || "unnamed", block.count);
  const details = dotted(block.leaving ? "" : block.type, words.blockTraits(block));
  const row = button(
    `wb-allocation${block.added > 0 ? " wb-new" : ""}${block.leaving ? " wb-leaving" : ""}`,
    () => goTo(block.firstCell),
    element("span", "wb-name", title),
    element("span", "wb-size", formatBytes(block.bytes)),
    element("span", "wb-detail", details),
    element("span", "wb-detail wb-cell", words.cellsOf(block)),
    bar,
  );
  // The members of a row need not be neighbours, so it has no range of addresses.
  const facts = block.count > 1 ? [title, details, words.blockOrigin(block)] : words.blockFacts(block);
  row.title = facts.filter(Boolean).join("\n");
  return withKey(`${block.kind} ${block.start}`, row);
}

function laneView(lane: Lane, goTo: GoTo): HTMLElement[] {
  if (lane.blocks.length === 0) return [];
  const largest = Math.max(...lane.blocks.map((block) => block.bytes));
  const unlisted = lane.count - totalOf(lane.blocks).count;
  return [
    element("h4", "", words.SPACE_TITLE[lane.space], element("span", "", formatBytes(lane.bytes))),
    ...lane.blocks.map((block) => rowView(block, largest, goTo)),
    ...(unlisted > 0
      ? [note(`Not listed: ${plural(unlisted, "smaller allocation")}. A search finds them.`)]
      : []),
  ];
}

function contextView(context: MapContext, model: MapModel, goTo: GoTo): HTMLElement {
  const heading = button(
    "wb-context",
    () => goTo(context.cell),
    element("span", "wb-name", context.name),
    element("span", "wb-detail", words.contextDetails(context, model)),
  );
  const lanes = context.lanes.flatMap((lane) => laneView(lane, goTo));
  return element("section", "", withKey(`context ${context.id}`, heading), ...lanes);
}

export function listing(map: MapModel, goTo: GoTo): HTMLElement[] {
  const notes = [words.emptySummary(map), words.omittedSummary(map)].filter(Boolean);
  return [
    ...map.devices.map((device) => deviceView(device, map)),
    ...map.contexts.map((context) => contextView(context, map, goTo)),
    ...notes.map(note),
  ];
}
