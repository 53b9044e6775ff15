import type { TraceSnapshot } from "../../ledger/index.ts";
import type { DriverCall, TraceState } from "../../pictures/index.ts";
import { drawTrace, Picture, sourceOf, traceText } from "../../pictures/index.ts";
import { checkOptions, flag, wholeNumber } from "../../support/validate.ts";

export interface TraceOptions {
  /** Only what this execution of a cell did, by its count. */
  cell?: number;
  /** Also the calls that Warpbook makes for its own bookkeeping. */
  internal?: boolean;
}

/** A picture of recent work: copies and kernels per stream, and the driver calls. */
export class Trace extends Picture {
  /** The calls, oldest first. */
  readonly calls: DriverCall[];

  constructor(state: TraceState) {
    super(sourceOf(state, drawTrace, traceText));
    this.calls = state.calls.map(({ call, result, args, subject, cell, line }) => ({
      call,
      result,
      args,
      subject,
      cell,
      line,
    }));
  }
}

/** `running` is the count of the cell that is running. */
export function traceOf(snapshot: TraceSnapshot, running: number, options?: TraceOptions): Trace {
  const given = checkOptions(options, "trace", ["cell", "internal"]);
  const cell = given.cell === undefined ? undefined : wholeNumber(given.cell, "cell");
  const internal = flag(given.internal, "internal");
  const { simulated, calls, forgotten, spans, unit, untimed, unfinished } = snapshot;
  const wanted = (item: { cell: number }): boolean => cell === undefined || item.cell === cell;
  const whole = cell === undefined || calls.length === 0 || calls[0].cell >= cell;
  return new Trace({
    simulated,
    cell,
    calls: calls.filter((call) => wanted(call) && (internal || !call.internal)),
    forgotten: whole ? forgotten : 0,
    unit,
    work: spans.filter(wanted),
    untimed,
    unfinished: wanted({ cell: running }) ? unfinished : 0,
  });
}
