import { memoryVersion, PanelSource } from "../../notebook/index.ts";
import type { MapAnswer, MapQuestion } from "../../pictures/index.ts";
import type { CommTarget } from "./comms.ts";

const POLL_MS = 300;
/** The panel rests this many times as long as it worked, so that a huge ledger does not slow cells. */
const REST = 20;
/** A page that is loading misses what is sent, and cannot ask while a cell runs. So a change is repeated, ever more rarely. */
const FIRST_REPEAT_MS = 2000;

/** Feeds the extension's panel: at once, after each cell, and while a cell awaits. It also answers searches. */
export const panelTarget: CommTarget = (comm) => {
  const source = new PanelSource();
  let sent = "";
  let version: number | undefined;
  let stale = true;
  let restUntil = 0;
  let repeat: { state: object; since: number; after: number } | undefined;

  function refresh(): void {
    const start = performance.now();
    if (repeat && start > repeat.since + repeat.after) {
      comm.send(repeat.state);
      repeat.after *= 2;
    }
    if (start < restUntil || (!stale && version === memoryVersion())) return;
    const state = source.state();
    const text = JSON.stringify(state);
    if (text !== sent) comm.send(state);
    // A stale state is that of a cell that has ended.
    if (text !== sent && !stale) repeat = { state, since: start, after: FIRST_REPEAT_MS };
    else if (text !== sent) repeat = undefined;
    [sent, version, stale] = [text, memoryVersion(), false];
    const end = performance.now();
    restUntil = end + Math.min(REST * (end - start), 5000);
  }

  refresh();
  const timer = setInterval(refresh, POLL_MS).unref();
  return {
    onMessage({ data }) {
      comm.send({ answer: source.answer(data as unknown as MapQuestion) } satisfies MapAnswer);
    },
    onCellEnd() {
      source.forget();
      stale = true;
      repeat = undefined;
      refresh();
    },
    onClose: () => clearInterval(timer),
  };
};
