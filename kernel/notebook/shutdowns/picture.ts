import { ReleasePicture } from "../../cuda/index.ts";
import { dotted, formatMs, type ReleaseStory, releaseChart } from "../../pictures/index.ts";
import { formatCount } from "../../support/format.ts";
import type { ShutdownRecord, ShutdownStep } from "./record.ts";

const DRIVER = "The driver takes back what a process holds when it ends.";

/** For each way to end without an orderly release: what to say, and what of each resource. */
const UNRELEASED = {
  running: [
    `Warpbook could release nothing. ${DRIVER} This was alive after the last cell that finished.`,
    "not released",
  ],
  releasing: [
    `The release began, but the process ended before it was over. ${DRIVER} This was alive after the last cell that finished.`,
    "not known to be released",
  ],
  stuck: [`Running work would not stop, so Warpbook could release nothing. ${DRIVER}`, "not released"],
};

function notesOf(record: ShutdownRecord): ReleaseStory["notes"] {
  const { state, chart, ending, cutShort, poisonedIn, failures = [] } = record;
  const unexplained =
    state === "released" ? "was shut down" : "ended without warning, together with the Jupyter kernel";
  const notes = [
    { text: `The process that runs cells ${ending ?? unexplained}.`, bad: state !== "released" },
  ];
  const add = (text: string, bad = false): void => void notes.push({ text, bad });
  if (!chart?.count)
    add(state === "released" ? "Nothing was alive." : "No cell that finished had left anything alive.");
  else if (state !== "released") add(UNRELEASED[state][0]);
  if (cutShort && state === "released") add("Work that was still running was stopped.");
  if (poisonedIn !== undefined)
    add(`A kernel's fault had poisoned the process in cell ${poisonedIn}. ${DRIVER}`, true);
  for (const failure of failures) add(failure, true);
  return notes;
}

export function shutdownPicture(record: ShutdownRecord): ReleasePicture<ShutdownStep> {
  const { state, endedAt, ms, steps = [], chart = releaseChart([], [], false) } = record;
  const orderly = state === "released";
  const details = dotted(
    endedAt && `${endedAt.slice(0, 19).replace("T", " ")}Z`,
    orderly && `${formatCount(chart.count - chart.failed)} released${ms ? ` in ${formatMs(ms)}` : ""}`,
    chart.failed > 0 && `${formatCount(chart.failed)} failed`,
  );
  const rows = orderly ? chart.rows : chart.rows.map((row) => ({ ...row, outcome: UNRELEASED[state][1] }));
  const story = { title: "Last shutdown", details, notes: notesOf(record), chart: { ...chart, rows } };
  return new ReleasePicture(
    story,
    steps.map((step) => ({ ...step, name: step.name })),
  );
}
