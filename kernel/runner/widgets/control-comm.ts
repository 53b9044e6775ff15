import type { CommTarget } from "../comms/comms.ts";
import { allStates } from "./widget.ts";

/** A page opens this comm when it connects, to find the widgets that it has missed. */
export const widgetControlTarget: CommTarget = (comm) => ({
  onMessage({ data }) {
    if (data.method === "request_states") comm.send(allStates());
  },
});
