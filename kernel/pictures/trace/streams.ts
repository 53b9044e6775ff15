import { formatBytes, plural } from "../../support/format.ts";
import { groupBy } from "../../support/lists.ts";
import { axisLabels, BODY, headline, type LegendEntry, MARGIN, WIDTH } from "../frame.ts";
import type { StreamWork, TraceState } from "../models.ts";
import { formatNumber, tickLabels } from "../numbers.ts";
import type { Colour } from "../palette.ts";
import { linearTicks } from "../scales.ts";
import type { Scene } from "../scene.ts";
import { dotted, shorten, table, textWidth } from "../text.ts";

const LEFT = 150;
const RIGHT = WIDTH - MARGIN - 10;
const LANE = 28;
const MAX_CHARTS = 3;
const MAX_STREAMS = 12;
const MAX_TEXT_ROWS = 40;

type Look = { label: string; sign: string; fill: Colour; stroke: Colour; ink: Colour };
const RUNS = { sign: "", fill: "blue", stroke: "paper", ink: "paper" } as const;
const ON_DEVICE = { fill: "shade", stroke: "muted", ink: "ink" } as const;
const LOOKS: Record<StreamWork["kind"], Look> = {
  kernel: { label: "kernel", ...RUNS },
  graph: { label: "graph", ...RUNS, sign: "» " },
  upload: { label: "to the device", sign: "↑ ", fill: "paleGreen", stroke: "green", ink: "ink" },
  download: { label: "to the host", sign: "↓ ", fill: "paleOrange", stroke: "orange", ink: "ink" },
  copy: { label: "device to device", sign: "→ ", ...ON_DEVICE },
  fill: { label: "fill", sign: "= ", ...ON_DEVICE },
  foreign: { label: "library", sign: "", fill: "palePurple", stroke: "purple", ink: "ink" },
};

const RACE: Look = { label: "in a race", sign: "! ", fill: "paleFault", stroke: "fault", ink: "fault" };

export function chartsOf({ work }: TraceState): StreamWork[][] {
  return [...groupBy(work, ({ axis }) => axis).values()].slice(-MAX_CHARTS);
}

function titleOf(work: StreamWork[], unit: TraceState["unit"]): [string, string] {
  const { cell } = work[0];
  const axis =
    unit === "ms" ? "milliseconds, from GPU events" : "steps, not time: work in one column may overlap";
  return [cell > 0 ? `Streams in cell ${cell}` : "Streams", dotted(plural(work.length, "operation"), axis)];
}

export function drawStreams(scene: Scene, work: StreamWork[], unit: TraceState["unit"]): void {
  headline(scene, { x: MARGIN, y: scene.bottom + 16, width: WIDTH - 2 * MARGIN }, titleOf(work, unit));
  const all = [...groupBy(work, ({ stream }) => stream).values()];
  const streams = all.slice(0, MAX_STREAMS);
  const latest = work.reduce((end, item) => Math.max(end, item.end), 0);
  const ticks = linearTicks(0, unit === "step" ? Math.max(latest, 3) : latest, 10, unit === "step");
  const at = (time: number): number => LEFT + ((RIGHT - LEFT) * time) / ticks[ticks.length - 1];
  const top = scene.bottom + 26;
  const floor = top + LANE * streams.length;
  for (const tick of ticks) scene.vertical(at(tick), top, floor + 3, { stroke: "rule" });
  const labels = tickLabels(ticks).map((label, index): [number, string] => [at(ticks[index]), label]);
  axisLabels(scene, floor + 16, labels);
  for (const [lane, items] of streams.entries()) {
    const y = top + LANE * lane + 3;
    scene.text(MARGIN, y + 15, items[0].streamLabel, { ...BODY, maxWidth: LEFT - MARGIN - 8 });
    for (const { kind, label, start, end, races } of items) {
      const { sign, fill, stroke, ink } = races ? RACE : LOOKS[kind];
      const box = { x: at(start), y, width: Math.max(at(end) - at(start) - 1, 1.5), height: LANE - 6 };
      const solid = stroke === "paper" ? fill : stroke;
      scene.rect(box, box.width < 4 ? { fill: solid } : { fill, stroke: solid, radius: 2 });
      const style = { size: 10.5, colour: ink, anchor: "middle", maxWidth: box.width - 4 } as const;
      const text =
        box.width > 48 || textWidth(sign + label, style) <= style.maxWidth ? sign + label : sign.trim();
      scene.text(box.x + box.width / 2, y + 15, text, style);
    }
  }
  if (all.length > streams.length) {
    scene.text(MARGIN, floor + 16, `and ${all.length - streams.length} more`, { ...BODY, colour: "muted" });
  }
  scene.bottom = floor + 24;
}

export function streamsLegend(charts: StreamWork[][]): LegendEntry[] {
  const used = new Set(charts.flat().map(({ kind, races }) => (races ? RACE : LOOKS[kind])));
  return [...Object.values(LOOKS), RACE]
    .filter((look) => used.has(look))
    .map(({ label, sign, fill, stroke }) => ({ label: sign + label, sample: [{ fill, stroke }] }));
}

export function streamsText(work: StreamWork[], unit: TraceState["unit"]): string[] {
  const rows = work
    .slice(0, MAX_TEXT_ROWS)
    .map(({ streamLabel, start, end, kind, label, bytes, races }) => [
      `  ${shorten(streamLabel, 30)}`,
      `${formatNumber(start)} to ${formatNumber(end)}`,
      kind,
      shorten(label, 40),
      dotted(bytes > 0 && formatBytes(bytes), races === true && RACE.label),
    ]);
  const more = work.length > rows.length ? [`  and ${work.length - rows.length} more`] : [];
  return [titleOf(work, unit).join(": "), ...table(rows), ...more];
}
