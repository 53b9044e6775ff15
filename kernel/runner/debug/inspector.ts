// V8's inspector, from the thread that it inspects. Calls and events are then synchronous, a pause lasts as long
// as its listener runs, and an exit does not wait for "the debugger". No port is opened.
import { type Debugger, type Runtime, Session } from "node:inspector";
import { critical } from "../../support/critical.ts";

const session = new Session();
const KEY = "warpbook.inspected";
/** What the inspector has made handles for. They keep their values alive until `releaseHandles`. */
const GROUP = "warpbook";

let isConnected = false;

export function post<Result = void>(method: string, params: object = {}): Result {
  let outcome: { error: Error | null; result?: object } | undefined;
  session.post(method, params, (error, result) => {
    outcome = { error, result };
  });
  if (outcome?.error) throw outcome.error;
  return outcome?.result as Result;
}

/** Enables the Debugger domain, which first tells of every script that there is. */
export function enableDebugger(on: {
  script(script: Debugger.ScriptParsedEventDataType): void;
  paused(pause: Debugger.PausedEventDataType): void;
}): void {
  if (!isConnected) session.connect();
  isConnected = true;
  session.removeAllListeners();
  session.on("Debugger.scriptParsed", ({ params }) => on.script(params));
  session.on("Debugger.paused", ({ params }) => on.paused(params));
  // The texts of collected scripts are not kept.
  post("Debugger.enable", { maxScriptsCacheSize: 0 });
}

/** The value itself, for the inspector's description of it. */
export function fetchValue({ objectId, value, unserializableValue }: Runtime.RemoteObject): unknown {
  const name = `process[Symbol.for("${KEY}")]`;
  const { result } = post<Runtime.EvaluateReturnType>("Runtime.evaluate", {
    expression: "process",
    objectGroup: GROUP,
  });
  post("Runtime.callFunctionOn", {
    objectId: result.objectId,
    functionDeclaration: `(value) => void (${name} = value)`,
    arguments: [{ objectId, value, unserializableValue }],
  });
  const found = Reflect.get(process, Symbol.for(KEY));
  Reflect.deleteProperty(process, Symbol.for(KEY));
  return found;
}

export function evaluateOn(
  frame: Debugger.CallFrame,
  expression: string,
): { value: unknown; threw: boolean } {
  const { result, exceptionDetails } = post<Debugger.EvaluateOnCallFrameReturnType>(
    "Debugger.evaluateOnCallFrame",
    { callFrameId: frame.callFrameId, expression, objectGroup: GROUP, silent: true },
  );
  return { value: fetchValue(result), threw: exceptionDetails !== undefined };
}

export function releaseHandles(): void {
  post("Runtime.releaseObjectGroup", { objectGroup: GROUP });
}

let depth = 0;

/** For code that V8 does not terminate: one of its pauses, or a call from the watchdog. A critical section could deadlock there. */
export function outOfReach(work: () => void): void {
  depth++;
  try {
    work();
  } finally {
    depth--;
  }
}

/** Changes V8's breakpoints and our record of them, so that neither an interrupt nor the watchdog comes between. */
export function atomically(work: () => void): void {
  if (depth > 0) work();
  else critical(() => outOfReach(work));
}

export function isInspectorInUse(): boolean {
  return depth > 0;
}
