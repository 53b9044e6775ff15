// A scene of every kind but the map, in ordinary and awkward states.
import { drawAccess } from "../../kernel/pictures/access/draw.ts";
import { drawHeatmap, reduceMatrix } from "../../kernel/pictures/heatmap.ts";
import { drawMismatches } from "../../kernel/pictures/mismatches/draw.ts";
import { reduceMismatches } from "../../kernel/pictures/mismatches/model.ts";
import { seriesOf } from "../../kernel/pictures/plot/chart.ts";
import { drawChart } from "../../kernel/pictures/plot/draw.ts";
import { drawTimeline } from "../../kernel/pictures/timeline/draw.ts";
import { drawTrace } from "../../kernel/pictures/trace/draw.ts";
import { RELEASE_SAMPLES } from "./release-samples.ts";
import { ODD_NAMES } from "./states.ts";

const MiB = 2 ** 20;
const range = (length) => Array.from({ length }, (_, index) => index);

function history(lives, cells: number, launches) {
  const held = (index, kind) =>
    lives
      .filter((life) => life.kind === kind && life.born <= index && !(life.died <= index))
      .reduce((sum, life) => sum + life.bytes, 0);
  const executions = range(cells).map((index) => ({
    cell: index + 1 + (cells > 10 ? 990 : 0),
    launches: launches(index),
    faults: Number(index % 20 === 5),
    deviceBytes: held(index, "device"),
    pinnedBytes: held(index, "pinned"),
    peakDeviceBytes: held(index, "device") + (index === 3 ? 8 * MiB : 0),
  }));
  return { simulated: cells < 10, executions, lives, forgotten: cells > 10 ? 1200 : 0 };
}

const life = (name, kind, context, bytes, born, died?) => ({ name, kind, context, bytes, born, died });

export const SHORT_HISTORY = history(
  [
    life("primary context", "context", 1, 0, 1),
    life("x", "device", 1, 4 * MiB, 1, 3),
    life("y", "device", 1, 4 * MiB, 1),
    life("x", "device", 1, 8 * MiB, 3),
    life("", "device", 1, 4 * MiB, 3, 3),
    life("staging", "pinned", 1, 4 * MiB, 4),
    life("scratch", "context", 9, 0, 4, 6),
    life("ones", "device", 9, 4096, 4, 6),
  ],
  8,
  (index) => [0, 1, 0, 1200, 2, 1, 0, 0][index],
);

const LONG_HISTORY = history(
  [
    life("primary context", "context", 1, 0, 0),
    ...range(400).map((n) =>
      life(
        ODD_NAMES[n] ?? `a${n % 30}`,
        "device",
        1,
        n < 10 ? 99 * MiB : MiB,
        n % 50,
        n % 3 ? Math.min(49, (n % 50) + 2) : undefined,
      ),
    ),
  ],
  50,
  (index) => 7 ** (index % 8),
);

function trace(unit, durations: number[], labels = ["chunk", "saxpy", "result"]) {
  const work = range(3).flatMap((stream) =>
    ["upload", "kernel", "download"].map((kind, step) => {
      const start = stream * durations[0] + durations.slice(0, step).reduce((a, b) => a + b, 0);
      const place = { cell: 4, axis: 1, stream, streamLabel: `streams[${stream}]` };
      return { kind, label: labels[step], bytes: MiB, ...place, start, end: start + durations[step] };
    }),
  );
  const calls = range(40).map((index) => ({
    call: [
      "cuMemAlloc",
      "cuMemcpyHtoDAsync",
      "cuLaunchKernel",
      "cuOccupancyMaxActiveBlocksPerMultiprocessor",
    ][(index >> 1) % 4],
    result: index === 33 ? "CUDA_ERROR_INVALID_VALUE" : "CUDA_SUCCESS",
    args: "0x7f0000000000, 0x7e0000000000, 4000000, ".repeat(1 + (index % 3)),
    subject: labels[(index >> 1) % 3],
    cell: 4,
    line: index >> 1,
  }));
  return {
    simulated: unit === "step",
    calls,
    forgotten: 0,
    unit,
    work,
    unfinished: 2,
    untimed: unit === "ms" ? 5000 : 0,
  };
}

const heat = (rows, columns, at, title = "c") =>
  drawHeatmap(reduceMatrix({ title, details: `${rows} × ${columns} × float32`, rows, columns, at }));

function mismatches(shape, name) {
  const mask = new Uint8Array(shape.reduce((a, b) => a * b)).fill(1, 0, 99);
  return drawMismatches(reduceMismatches({ name, shape, mask, count: 99, worst: 0 }));
}

const chart = (series, more = {}) =>
  drawChart({
    title: "GB/s by size",
    xLabel: "size",
    yLabel: "GB/s",
    logX: false,
    logY: false,
    kind: "line",
    details: "",
    notes: [],
    series: series.map(({ name, points }) => seriesOf(name, points)),
    ...more,
  });

const site = (line, array, access, element, threads = range(64), space = "global") => ({
  ...{ line, array, access, space, elementBytes: 4, source: `  out[i] = ${array}[f(i)] < 1 && "a";` },
  touches: threads.map((thread) => [thread, element(thread)]),
});

export const ACCESSES = {
  kernel: "transpose",
  sites: [
    site(4, "input", "read", (thread) => thread),
    site(5, "output", "write", (thread) => 1024 * thread),
    site(6, "pairs", "read", (thread) => 2 * thread + 1),
    site(7, "total", "atomic", () => 0, range(8)),
    site(8, ODD_NAMES[1], "read", (thread) => (thread * thread * 7) % 61),
    site(9, "tile", "read", (thread) => 32 * thread, range(32), "shared"),
    site(9, "partial", "write", (thread) => 2 * thread, range(32), "shared"),
  ],
};

export const SAMPLES = {
  ...RELEASE_SAMPLES,
  timeline: () => drawTimeline(SHORT_HISTORY),
  longTimeline: () => drawTimeline(LONG_HISTORY),
  traceInSteps: () => drawTrace(trace("step", [1, 1, 1])),
  traceInMs: () => drawTrace(trace("ms", [0.31, 0.04, 0.002], ODD_NAMES)),
  smallHeatmap: () => heat(4, 6, (index) => (index === 7 ? Number.NaN : index / 3 - 2)),
  largeHeatmap: () => heat(900, 1400, (index) => Math.sin((index % 1400) / 90) * Math.cos(index / 1400 / 70)),
  rowHeatmap: () => heat(1, 100_000, (index) => 1 + index * 1e-12, ODD_NAMES[0]),
  flatHeatmap: () => heat(300, 1, () => 7),
  lines: () =>
    chart(
      ["pageable", "pinned", "mapped"].map((name, n) => ({
        name,
        points: range(9).map((step) => [2 ** (10 + 2 * step), (12 + 20 * n) / (1 + 2 ** (5 - 1.5 * step))]),
      })),
      { logX: true },
    ),
  denseLine: () =>
    chart([
      { name: "y", points: range(50_000).map((n) => [n, 1e-7 * Math.sin(n / 3000) + 2e-8 * Math.sin(n)]) },
    ]),
  bars: () =>
    chart(
      ["checked", "unchecked"].map((name, n) => ({
        name,
        points: [
          [0, 120.5 + n * 90],
          [1, 2400 + n * 100],
          [2, -300],
        ],
      })),
      {
        kind: "bar",
        names: ["naive", "tiled", ODD_NAMES[0]],
        notes: ["2 rows had no finite value to draw."],
      },
    ),
  columns: () =>
    chart([{ name: "n", points: range(256).map((bin) => [bin, (bin % 7) ** 5]) }], {
      kind: "bar",
      logY: true,
    }),
  scatter: () =>
    chart(
      ODD_NAMES.slice(0, 3).map((name, n) => ({
        name,
        points: range(30).map((i) => [1e6 * Math.cos(i + n), 2e6 * Math.sin(i)]),
      })),
      { kind: "scatter" },
    ),
  wrappedMismatches: () => mismatches([100_000], ODD_NAMES[0]),
  stackedMismatches: () => mismatches([3, 4, 5, 6]),
  access: () => drawAccess(ACCESSES),
};
