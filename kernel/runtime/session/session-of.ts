import type { Ledger } from "../../ledger/index.ts";
import type { Session } from "./session.ts";

/** The session that a resource or a device belongs to. */
export function sessionOf({ ledger }: { ledger: Ledger }): Session {
  return ledger.session as Session;
}
