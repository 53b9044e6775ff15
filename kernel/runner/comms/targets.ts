import type { CommTarget } from "./comms.ts";

/** The comms that a front end may open, by target name. Each is loaded when it is first opened. */
export const COMM_TARGETS: Record<string, () => Promise<CommTarget>> = {
  "warpbook.panel": async () => (await import("./panel.ts")).panelTarget,
};
