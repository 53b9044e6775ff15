import type { Failure } from "../support/failure.ts";
import type { Outlet } from "./outlet.ts";
import type { Json, Message } from "./wire.ts";

export interface ExecuteRequest {
  code: string;
  count: number;
  silent: boolean;
  /** False for a silent request, whatever it asked for. */
  storeHistory: boolean;
  cellId: string | undefined;
  userExpressions: Record<string, string>;
  outlet: Outlet;
  /** Asks the client that sent the request for a line. Absent if it cannot answer. */
  input?: (prompt: string, password: boolean) => Promise<string>;
}

export interface ExecuteOutcome {
  failure?: Failure;
  /** The text of the cell's result, for the history. */
  resultText?: string;
  userExpressions?: Json;
  /** A MIME bundle for the front end's pager. */
  page?: Json;
  /** Asks a console to end. */
  leave?: true;
}

export type CommType = "comm_open" | "comm_msg" | "comm_close";

/** What a language fills in. Offsets count UTF-16 units; the protocol's code points end at this seam. */
export interface Interpreter {
  /** The language's share of `kernel_info_reply`. */
  info(): Json;
  execute(request: ExecuteRequest): Promise<ExecuteOutcome>;
  complete(
    code: string,
    cursor: number,
  ): Promise<{ matches: { text: string; type: string }[]; start: number; end: number }>;
  inspect(code: string, cursor: number): Promise<Json | undefined>;
  isComplete(code: string): Promise<{ status: string; indent?: string }>;
  /** `superseded` says that another message for this comm is waiting already. */
  comm(type: CommType, message: Message, outlet: Outlet, superseded: boolean): Promise<void>;
  /** The target of each open comm, by id. */
  openComms(): ReadonlyMap<string, string>;
  /** While `paused`, clients are behind with reading, and running code should wait when it writes. */
  pauseOutput(paused: boolean): void;
  /** Answers a request of the Debug Adapter Protocol. `publish` sends its events, then or at any later time. */
  debug(request: Json, publish: (event: Json) => void): Promise<Json>;
  interrupt(): void;
  /** Resolves when everything is released. The process may then exit. */
  shutdown(): Promise<void>;
}
