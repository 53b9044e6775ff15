import { checkOptions, show, wholeNumber } from "../../support/validate.ts";
import { Watch } from "../expressions/watch.ts";
import type { WarpTrace } from "../model.ts";
import type { Rerun } from "../rerun/rerun.ts";
import { Abridger, withSkips } from "./abridger.ts";
import { type Cell, Cells, rowOf } from "./cells.ts";
import { type Coordinates, indexIn, indexOf, linear } from "./choice.ts";
import { BlockFollower } from "./follow.ts";
import type { LineListener } from "./follower.ts";
import type { Line } from "./line.ts";
import { Lockstep, type Row } from "./lockstep.ts";

export interface WarpOptions {
  /** A number or `[x, y, z]`. The default is 0. */
  block?: Coordinates;
  /** Within the block: warp 1 has threads 32 to 63, counted with x fastest. The default is 0. */
  warp?: number;
  /** A name, or an expression such as `tile[y][x]`. By default each line shows what it changed. */
  variable?: string;
}

const WARP_SIZE = 32;
const MOST_ROWS = 1000;

/** Runs one warp again twice: to put its lanes' steps in rows, and for the values of the rows that are kept. */
export function traceWarp(rerun: Rerun, options?: WarpOptions): WarpTrace {
  const given = checkOptions(options, "warp()", ["block", "warp", "variable"]);
  const { grid, block: size } = rerun.launch;
  const { variable } = given;
  const block = indexIn(grid, "block", given.block);
  const warp = wholeNumber(given.warp ?? 0, "warp", 0, Math.ceil(rerun.blockThreads / WARP_SIZE) - 1);
  if (variable !== undefined && typeof variable !== "string")
    throw new TypeError(`variable must be a string, but is ${show(variable)}`);
  const watch = variable === undefined ? undefined : new Watch(variable, rerun.launch);
  const places = Array.from(
    { length: Math.min(WARP_SIZE, rerun.blockThreads - warp * WARP_SIZE) },
    (_, lane) => warp * WARP_SIZE + lane,
  );
  const threads = places.map((place) => indexOf(place, size));
  const run = (listenerOf: (lane: number) => LineListener): string | undefined =>
    new BlockFollower(rerun).run(
      linear(block, grid),
      new Map(places.map((place, lane) => [place, listenerOf(lane)])),
    );

  const abridger = new Abridger<Row>(MOST_ROWS);
  const lockstep = new Lockstep(places.length, (row, iteration) => abridger.add(row, iteration));
  const fault = run((lane) => lockstep.listener(lane));
  const rows = [...abridger.kept()].map(([number, steps]) => ({
    number,
    steps,
    cells: places.map((): Cell | undefined => undefined),
  }));

  const cells = new Cells(block, watch);
  run((lane) => {
    const rowAt = new Map(rows.map((row) => [row.steps[lane], row]));
    let number = 0;
    const finished = (line: Line): void => {
      const row = line.isBrace ? undefined : rowAt.get(number++);
      if (row) row.cells[lane] = cells.of(line, threads[lane]);
    };
    return { opened: (line) => line.place.calls || rowAt.has(number), finished };
  });
  cells.requireWatched();
  const shown = withSkips(rows.map((row) => rowOf(row.number, row.cells)));
  return {
    block,
    warp,
    threads,
    rows: shown,
    total: abridger.total,
    variables: [...cells.names],
    ...(fault !== undefined && { fault }),
  };
}
