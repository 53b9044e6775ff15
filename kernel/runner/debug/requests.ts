// The debug requests that only the runner can answer.
import type { DebugProtocol } from "@vscode/debugprotocol";
import type { Json } from "../../protocol/index.ts";
import { messageOf } from "../../support/format.ts";
import { metadataSymbol } from "../../support/mime.ts";
import { allVariables } from "../cells/variables.ts";
import { abridged } from "../output/bundle.ts";
import type { References } from "./references.ts";
import { type Frame, type Source, type Stop, textView, type View } from "./stop.ts";
import { GLOBALS } from "./values.ts";

interface State {
  readonly stop: Stop | undefined;
  readonly references: References;
  sources(): Source[];
}

type Handler = (args: Json, state: State) => object;

function stopOf({ stop }: State): Stop {
  if (!stop) throw new Error("Nothing is stopped.");
  return stop;
}

/**
 * After an evaluation JupyterLab shows no variables until a frame has a new id, and then selects the innermost.
 * So ids rise by this much after an evaluation in that frame. The old ones still work.
 */
const ID_PERIOD = 2 ** 20;
/** JupyterLab takes 0 for no frame. */
let firstId = 1;

function depthOf(id: unknown): number {
  return (Number(id ?? 1) - 1) % ID_PERIOD;
}

function frameAt(id: unknown, state: State): Frame {
  const frame = stopOf(state).frames()[depthOf(id)];
  if (!frame) throw new Error(`There is no frame ${id}.`);
  return frame;
}

function variableNamed(name: unknown, frameId: unknown, state: State): View {
  for (const [, scope] of state.stop ? frameAt(frameId, state).scopes() : [GLOBALS]) {
    const found = scope.members?.().find(([each]) => each === name);
    if (found) return found[1];
  }
  throw new Error(`There is no variable ${name}.`);
}

function naturalNumber(value: unknown): number {
  return Number.isSafeInteger(value) ? Math.max(0, value as number) : 0;
}

const goOn: Handler = (_args, state) => stopOf(state) && { allThreadsContinued: true };

const goBack: Handler = (_args, state) => {
  if (!stopOf(state).reversible) throw new Error("Only a GPU thread can step backwards.");
  return {};
};

function evaluate(
  { expression, frameId, context }: Json,
  state: State,
): DebugProtocol.EvaluateResponse["body"] {
  const frame = frameAt(frameId, state);
  if (context === "repl" && depthOf(frameId) === 0) firstId = (firstId + ID_PERIOD) % 2 ** 31;
  let view: View;
  try {
    view = frame.evaluate(String(expression));
  } catch (error) {
    // JupyterLab's console does not show why a request failed.
    if (context !== "repl") throw error;
    view = textView(messageOf(error));
  }
  const variablesReference = state.references.add(view, () => view);
  return { result: abridged(view.text()), variablesReference, indexedVariables: view.length };
}

function copyToGlobals({ srcVariableName, dstVariableName, srcFrameId }: Json, state: State): object {
  const name = String(dstVariableName);
  const { held } = variableNamed(srcVariableName, srcFrameId, state);
  if (!held) throw new Error("Only a TypeScript variable can be copied.");
  const known = allVariables().find((variable) => variable.name === name);
  if (!known && name in globalThis) throw new Error(`${name} is one of Node's globals.`);
  Reflect.set(globalThis, known?.key ?? name, held.value);
  return {};
}

const HANDLERS: Record<string, Handler> = {
  continue: goOn,
  next: goOn,
  stepIn: goOn,
  stepOut: goOn,
  stepBack: goBack,
  reverseContinue: goBack,
  evaluate,
  copyToGlobals,
  stackTrace({ startFrame, levels }, { stop }): DebugProtocol.StackTraceResponse["body"] {
    const all = (stop?.frames() ?? []).map(({ name, line, source }, index) => ({
      id: firstId + index,
      name,
      line,
      column: 1,
      source: { name: source.name, path: source.path },
    }));
    const start = naturalNumber(startFrame);
    return {
      stackFrames: all.slice(start, start + (naturalNumber(levels) || all.length)),
      totalFrames: all.length,
    };
  },
  scopes({ frameId }, state): DebugProtocol.ScopesResponse["body"] {
    const scopes = (state.stop ? frameAt(frameId, state).scopes() : []).map(([name, view]) => ({
      name,
      variablesReference: state.references.add(view, () => view),
      expensive: false,
    }));
    return { scopes };
  },
  variables: ({ variablesReference, filter, start, count }, { references }) => ({
    variables: references.partsAt(Number(variablesReference), {
      filter: filter as DebugProtocol.VariablesArguments["filter"],
      start: naturalNumber(start),
      count: naturalNumber(count),
    }),
  }),
  inspectVariables: (_args, { references }) => ({ variables: references.partsOf(() => GLOBALS[1], {}) }),
  richInspectVariables({ variableName, frameId }, state) {
    const view = variableNamed(variableName, frameId, state);
    const data = view.bundle?.() ?? { "text/plain": view.text() };
    return { data, metadata: data[metadataSymbol] ?? {} };
  },
  source({ path }, state): DebugProtocol.SourceResponse["body"] {
    const onStack = state.stop?.frames().map(({ source }) => source) ?? [];
    const source = [...state.sources(), ...onStack].findLast((each) => each.path === path);
    if (!source) throw new Error(`No cell or imported file has the path ${path}.`);
    return { content: source.content, mimeType: source.mimeType };
  },
};

/** The body of the response. Throws what the front end is to be told. */
export function answer(command: string, args: Json, state: State): object {
  return HANDLERS[command](args, state);
}
