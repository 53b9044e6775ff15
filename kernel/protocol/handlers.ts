import { codeAndCursor, codePointsBefore, field } from "./fields.ts";
import type { History } from "./history.ts";
import type { CommType, ExecuteRequest, Interpreter } from "./interpreter.ts";
import type { Outlet } from "./outlet.ts";
import { type Json, type Message, PROTOCOL_VERSION } from "./wire.ts";

/** What a handler may use of the server. */
export interface Services {
  readonly interpreter: Interpreter;
  readonly history: History;
  executionCount: number;
  outlet(request: Message): Outlet;
  /** Publishes at once, ahead of output that is being batched. */
  announce(request: Message | undefined, type: string, content: Json): void;
  input(request: Message, prompt: string, password: boolean): Promise<string>;
  /** Marks the execute requests that were sent before this one's failure could be known. */
  abortWaiting(): Promise<void>;
  /** Whether a message for this comm is waiting, behind nothing but other comms' messages. */
  isCommWaiting(id: string): boolean;
  interrupt(): void;
  /** Releases everything. The sockets close once the request is answered. */
  shutdown(): Promise<void>;
}

/** Returns the reply's content, whose `status` is `ok` unless it says otherwise, or nothing for a comm. */
export type Handler = (request: Message, services: Services) => Promise<Json | undefined> | Json;

async function execute(request: Message, services: Services): Promise<Json> {
  const { content, metadata } = request;
  const code = field(content, "code", "string");
  const silent = field(content, "silent", "boolean", false);
  const storeHistory = !silent && field(content, "store_history", "boolean", true);
  const stopOnError = !silent && field(content, "stop_on_error", "boolean", true);
  const allowStdin = field(content, "allow_stdin", "boolean", true);
  const userExpressions = field(content, "user_expressions", "object", {});
  for (const name of Object.keys(userExpressions)) field(userExpressions, name, "string");

  if (storeHistory) services.executionCount++;
  const count = services.executionCount;
  if (!silent) services.announce(request, "execute_input", { code, execution_count: count });
  const outlet = services.outlet(request);
  const outcome = await services.interpreter.execute({
    code,
    count,
    silent,
    storeHistory,
    cellId: typeof metadata.cellId === "string" ? metadata.cellId : undefined,
    userExpressions: userExpressions as ExecuteRequest["userExpressions"],
    outlet,
    input: allowStdin ? (prompt, password) => services.input(request, prompt, password) : undefined,
  });
  if (storeHistory) services.history.add(count, code, outcome.resultText);
  const payload: Json[] = [];
  if (outcome.page) payload.push({ source: "page", data: outcome.page, start: 0 });
  if (outcome.leave) payload.push({ source: "ask_exit", keepkernel: false });
  if (!outcome.failure) return { payload, user_expressions: outcome.userExpressions ?? {} };
  if (!silent) outlet.publish("error", { ...outcome.failure });
  if (stopOnError) await services.abortWaiting();
  return { status: "error", ...outcome.failure };
}

async function complete({ content }: Message, { interpreter }: Services): Promise<Json> {
  const [code, cursor] = codeAndCursor(content);
  const found = await interpreter.complete(code, cursor);
  const start = codePointsBefore(code, found.start);
  const end = codePointsBefore(code, found.end);
  return {
    matches: found.matches.map(({ text }) => text),
    cursor_start: start,
    cursor_end: end,
    metadata: { _jupyter_types_experimental: found.matches.map((match) => ({ ...match, start, end })) },
  };
}

async function inspect({ content }: Message, { interpreter }: Services): Promise<Json> {
  const data = await interpreter.inspect(...codeAndCursor(content));
  return { found: data !== undefined, data: data ?? {}, metadata: {} };
}

function commInfo({ content }: Message, { interpreter }: Services): Json {
  const wanted = field(content, "target_name", "string", "");
  const open = [...interpreter.openComms()].filter(([, target]) => wanted === "" || target === wanted);
  return { comms: Object.fromEntries(open.map(([id, target]) => [id, { target_name: target }])) };
}

async function comm(request: Message, services: Services): Promise<undefined> {
  const id = field(request.content, "comm_id", "string");
  field(request.content, "target_name", "string", "");
  const type = request.header.msg_type as CommType;
  await services.interpreter.comm(type, request, services.outlet(request), services.isCommWaiting(id));
}

function kernelInfo(_request: Message, { interpreter }: Services): Json {
  return {
    protocol_version: PROTOCOL_VERSION,
    debugger: true,
    supported_features: ["debugger"],
    ...interpreter.info(),
  };
}

function interrupt(_request: Message, services: Services): Json {
  services.interrupt();
  return {};
}

async function shutdown(request: Message, services: Services): Promise<Json> {
  const reply = { status: "ok", restart: request.content.restart === true };
  await services.shutdown();
  services.announce(request, "shutdown_reply", reply);
  return reply;
}

export const SHELL_HANDLERS: Record<string, Handler> = {
  execute_request: execute,
  complete_request: complete,
  inspect_request: inspect,
  is_complete_request: ({ content }, { interpreter }) =>
    interpreter.isComplete(field(content, "code", "string")),
  history_request: ({ content }, { history }) => ({ history: history.answer(content) }),
  comm_info_request: commInfo,
  comm_open: comm,
  comm_msg: comm,
  comm_close: comm,
  kernel_info_request: kernelInfo,
  // Clients older than protocol 5.4 send it here.
  shutdown_request: shutdown,
};

export const CONTROL_HANDLERS: Record<string, Handler> = {
  kernel_info_request: kernelInfo,
  interrupt_request: interrupt,
  debug_request: ({ content }, services) =>
    services.interpreter.debug(content, (event) => services.announce(undefined, "debug_event", event)),
  shutdown_request: shutdown,
};
