import { formatBytes } from "../../support/format.ts";
import { dotted, hex, printable, table } from "../text.ts";
import { condense } from "./condense.ts";
import {
  type Block,
  isSource,
  isVictim,
  type Lane,
  lanesOf,
  type MapDevice,
  type MapModel,
} from "./model.ts";
import {
  blockNotes,
  blockOrigin,
  blocksWorthShowing,
  blockTitle,
  blockUsageDetails,
  changeSummary,
  contextDetails,
  deviceTitle,
  emptySummary,
  keeperSummaries,
  keptBlockFacts,
  laneDetails,
  momentSummary,
  omittedSummary,
  reachSummary,
  remarksOf,
  SPACE_TITLE,
  sharesOf,
  signOf,
} from "./words.ts";

/** Rows in a whole map, and in one lane. */
const ROWS = { all: 160, most: 60 };

function markOf(block: Block, lane: Lane, model: MapModel): string {
  if (lane.space === "device") {
    if (model.reaches.some((reach) => isSource(block, reach))) return ">";
    if (model.reaches.some((reach) => isVictim(block, reach))) return "!";
  }
  return signOf(block);
}

function laneLines(lane: Lane, model: MapModel): string[] {
  const lanes = lanesOf(model).length;
  const limit = Math.min(ROWS.most, Math.floor(ROWS.all / lanes));
  const blocks = condense(lane.blocks, { limit }, model.reaches);
  const rows = blocks.flatMap((block, index) => {
    const gap = index === 0 ? 0 : block.start - blocks[index - 1].end;
    const row = [
      `${markOf(block, lane, model)} ${lane.space === "arrays" ? "" : hex(block.start)}`,
      blockTitle(block),
      formatBytes(block.bytes),
      block.type ?? "",
      blockOrigin(block),
      blockNotes(block),
    ];
    return gap > 0 ? [["", model.narrowed ? "(left out)" : "(gap)", formatBytes(gap)], row] : [row];
  });
  return [
    `  ${SPACE_TITLE[lane.space]}: ${laneDetails(lane)}`,
    ...table(rows, [2]).map((line) => `  ${line}`),
  ];
}

function deviceLines(device: MapDevice, model: MapModel): string[] {
  const title = deviceTitle(device, model) + (device.simulated ? " (simulated)" : "");
  const shares = sharesOf(device).map((share) => share.label);
  const usage = blocksWorthShowing(device, model);
  const blocks = usage && [
    `  Driver blocks: ${blockUsageDetails(usage)}`,
    ...[...table(usage.emptiest.map(keptBlockFacts)), ...keeperSummaries(usage)].map((line) => `    ${line}`),
  ];
  return [`${title}: ${dotted(formatBytes(device.totalBytes), ...shares)}`, ...(blocks ?? [])];
}

export function mapText(model: MapModel): string {
  const contexts = model.contexts.flatMap((context) => [
    dotted(context.name, contextDetails(context, model)),
    ...context.lanes.flatMap((lane) => laneLines(lane, model)),
  ]);
  return [
    ...model.reaches.map((reach) => reachSummary(reach).join(". ")),
    model.moment ? `Memory ${momentSummary(model)}` : "",
    ...remarksOf(model),
    ...model.devices.flatMap((device) => deviceLines(device, model)),
    ...contexts,
    emptySummary(model),
    omittedSummary(model),
    changeSummary(model),
  ]
    .filter(Boolean)
    .map(printable)
    .join("\n");
}
