// The entry of a thread that runs blocks for the simulator.
import { type Brief, Screening } from "./analysis/screening.ts";
import { ShadowMemory } from "./analysis/shadow.ts";
import { serve } from "./engine/parallel/serve.ts";
import { isWatched, WatchScreen } from "./rerun/watch.ts";

let memory: ShadowMemory | undefined;

serve((brief, ptx, threads) => {
  if (isWatched(brief)) return new WatchScreen(brief);
  memory ??= new ShadowMemory();
  return new Screening(brief as Brief, memory, ptx, threads);
});
