import { formatCount, plural } from "../../support/format.ts";
import { BODY, endScene, headline, legend, MARGIN, paragraph, SMALL, startScene, WIDTH } from "../frame.ts";
import type { DriverCall, TraceState } from "../models.ts";
import type { Scene } from "../scene.ts";
import { dotted, shorten, table } from "../text.ts";
import { chartsOf, drawStreams, streamsLegend, streamsText } from "./streams.ts";

const MAX_DRAWN = 24;
const MAX_LISTED = 200;
const ROW = 19;

interface Run extends DriverCall {
  count: number;
  /** Whether its calls had different arguments. */
  varied: boolean;
}

/** Calls in a row that differ only in their arguments are one run, shown with the last one's. */
function runsOf(calls: DriverCall[]): Run[] {
  const runs: Run[] = [];
  const keys = ["call", "subject", "result", "cell", "line"] as const;
  for (const call of calls) {
    const last = runs.at(-1);
    if (last && keys.every((key) => last[key] === call[key])) {
      last.count++;
      last.varied ||= last.args !== call.args;
      last.args = call.args;
    } else runs.push({ ...call, count: 1, varied: false });
  }
  return runs;
}

const failed = ({ result }: DriverCall): boolean =>
  !["CUDA_SUCCESS", "CUDA_ERROR_NOT_READY"].includes(result);

function columnsOf(run: Run): [place: string, call: string, subject: string, args: string] {
  const { cell, line, call, count, subject = "", args, varied } = run;
  const place = [cell > 0 && `cell ${cell}`, line > 0 && `line ${line}`].filter(Boolean).join(", ");
  return [
    place,
    count > 1 ? `${call} × ${formatCount(count)}` : call,
    subject,
    varied ? `last: ${args}` : args,
  ];
}

function callsTitle({ calls, forgotten }: TraceState, shown: Run[]): [string, string] {
  const count = shown.reduce((sum, run) => sum + run.count, 0);
  const failures = calls.filter(failed).length;
  return [
    "Driver calls",
    dotted(
      count < calls.length
        ? `the last ${formatCount(count)} of ${formatCount(calls.length)}`
        : `${formatCount(count)} in all`,
      failures > 0 && `${formatCount(failures)} failed`,
      forgotten > 0 && `${plural(forgotten, "earlier call")} no longer kept`,
    ),
  ];
}

function drawCalls(scene: Scene, state: TraceState): void {
  const runs = runsOf(state.calls).slice(-MAX_DRAWN);
  const width = WIDTH - 2 * MARGIN;
  headline(scene, { x: MARGIN, y: scene.bottom + 16, width }, callsTitle(state, runs));
  scene.bottom += 24;
  const left = MARGIN + (runs.some((run) => run.cell > 0 || run.line > 0) ? 124 : 6);
  for (const [index, run] of runs.entries()) {
    const [place, call, subject, args] = columnsOf(run);
    const y = scene.bottom + 13.5;
    const bad = failed(run);
    const stripe = { x: MARGIN, y: scene.bottom, width, height: ROW };
    if (bad || index % 2 === 0) scene.rect(stripe, { fill: bad ? "paleFault" : "panel" });
    scene.text(MARGIN + 6, y, place, { ...SMALL, maxWidth: 112 });
    scene.text(left, y, call, { ...BODY, colour: bad ? "fault" : "ink", maxWidth: 200 });
    scene.text(left + 208, y, subject, { ...BODY, maxWidth: 120 });
    const right = WIDTH - MARGIN - 6;
    const result = { size: 10, bold: true, colour: "fault", anchor: "end", maxWidth: 300 } as const;
    const taken = bad ? scene.text(right, y, run.result, result) + 10 : 0;
    scene.text(left + 336, y, args, { ...SMALL, maxWidth: right - taken - left - 336 });
    scene.bottom += ROW;
  }
}

function notesOf({ work, untimed, unfinished }: TraceState): string[] {
  return [
    work.length > 0 && untimed > 0 && "Only the first operations of each cell are timed and drawn.",
    unfinished > 0 && `Not drawn yet: ${plural(unfinished, "operation")}. Call cuda.synchronize() first.`,
  ].filter((note) => note !== false);
}

const scopeOf = ({ cell }: TraceState): string => (cell === undefined ? "" : `cell ${cell}`);

export function drawTrace(state: TraceState): Scene {
  const scene = startScene("Trace", scopeOf(state), { simulated: state.simulated });
  const charts = chartsOf(state);
  for (const work of charts) drawStreams(scene, work, state.unit);
  legend(scene, streamsLegend(charts));
  for (const note of notesOf(state)) paragraph(scene, note, SMALL);
  if (charts.length > 0) scene.bottom += 10;
  if (state.calls.length > 0) drawCalls(scene, state);
  else paragraph(scene, "No driver calls.");
  return endScene(scene);
}

export function traceText(state: TraceState): string {
  const runs = runsOf(state.calls).slice(-MAX_LISTED);
  const rows = runs.map((run) => {
    const [place, call, subject, args] = columnsOf(run);
    return [place, call, shorten(subject, 40), dotted(shorten(args, 100), failed(run) && run.result)];
  });
  return [
    dotted(callsTitle(state, runs).join(": "), scopeOf(state), state.simulated && "simulated device"),
    ...table(rows).map((line) => `  ${line}`),
    ...chartsOf(state).flatMap((work) => streamsText(work, state.unit)),
    ...notesOf(state),
  ].join("\n");
}
