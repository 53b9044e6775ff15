import { loadCuda } from "../device/load.ts";
import type { CommTarget } from "./comms.ts";

/** The comms that a front end may open, by target name. Each is loaded when it is first opened. */
export const COMM_TARGETS: Record<string, () => Promise<CommTarget>> = {
  "jupyter.widget.control": async () => (await import("../widgets/control-comm.ts")).widgetControlTarget,
  "warpbook.panel": async () => {
    loadCuda();
    return (await import("./panel.ts")).panelTarget;
  },
};
