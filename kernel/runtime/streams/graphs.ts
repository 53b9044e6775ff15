import { CU, CudaError } from "../../driver/index.ts";
import {
  type Capture,
  type ContextResource,
  type Execution,
  labelOf,
  type Queue,
  Resource,
  type Work,
} from "../../ledger/index.ts";
import { critical } from "../../support/critical.ts";
import { requireReach } from "../memory/reach.ts";
import { sessionOf } from "../session/session-of.ts";
import { refuseDuringCapture } from "./capture.ts";
import { explainRebound } from "./stale.ts";

/** What a capture recorded: the driver's `CUgraph`, or the `CUgraphExec` that was made from one. */
export class GraphResource extends Resource {
  readonly capture: Capture;
  readonly executable: boolean;
  /** Its arrays' names are looked into at its first launch in each cell. */
  launchedIn: Execution | undefined = undefined;

  constructor(context: ContextResource, capture: Capture, executable: boolean) {
    const call = executable ? "cuGraphExecDestroy" : "cuGraphDestroy";
    const destroy = (graph: Resource): void => graph.ledger.call(graph, call, graph.handle);
    super(context.ledger, context, { kind: "graph", needs: [...capture.resources], destroy });
    this.capture = capture;
    this.executable = executable;
  }
}

export function launchGraph(graph: GraphResource, queue: Queue): void {
  graph.touch();
  queue.touch();
  requireReach(queue.context, graph, "The launch", "cuGraphLaunch");
  refuseDuringCapture(queue.context, "Launching a graph", "Capture its work again as part of the new one.");
  warnIfRebound(graph);
  for (const prepare of graph.capture.onReplay) prepare(queue);
  queue.use(graph);
  queue.submit(workOf(graph), (stream) => graph.ledger.call(queue, "cuGraphLaunch", graph.handle, stream));
  for (const note of graph.capture.afterReplay) note(queue);
}

function warnIfRebound(graph: GraphResource): void {
  const { execution, settings, warnings } = sessionOf(graph);
  if (graph.launchedIn === execution || execution.count === 0 || !settings.checks) return;
  graph.launchedIn = execution;
  const label = (): string => `graph ${graph.name === undefined ? `#${graph.id}` : labelOf(graph)}`;
  for (const warning of explainRebound(graph, label)) warnings.add(warning);
}

function workOf(graph: GraphResource): Work {
  const kernels = graph.capture.work.filter(
    ({ kind, internal }) => (kind === "kernel" || kind === "foreign") && !internal,
  );
  const labels = [...new Set(kernels.map(({ label }) => label))].slice(0, 4).join(", ");
  const label = `graph ${graph.name ?? `#${graph.id}`}${labels && ` (${labels})`}`;
  return { kind: "graph", label, checked: kernels.every(({ checked }) => checked) };
}

export function beginCapture(queue: Queue, mode: number = CU.CU_STREAM_CAPTURE_MODE_RELAXED): Capture {
  const { context, ledger } = queue;
  queue.touch();
  if (queue === context.defaultQueue) {
    const message = "The default stream cannot be captured. Capture one from cuda.createStream().";
    throw new CudaError("CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", "cuStreamBeginCapture", message);
  }
  refuseDuringCapture(context, "A second capture", "End the first one before.");
  // Its earlier work could not be waited for until the capture ends.
  queue.drain();
  return critical(() => {
    ledger.call(queue, "cuStreamBeginCapture", queue.handle, mode);
    context.capturing = queue;
    queue.capture = { resources: new Set(), work: [], onReplay: [], afterReplay: [] };
    return queue.capture;
  });
}

/** Makes a recorded graph ready to launch. `template` is the driver's, and stays the caller's to destroy. */
export function instantiate(context: ContextResource, capture: Capture, template: bigint): GraphResource {
  const { ledger } = context;
  // Its arrays get their names while their variables still hold them.
  if ([...capture.resources].some(({ name, contents }) => contents && name === undefined))
    ledger.session.refreshNames();
  return ledger.enter(new GraphResource(context, capture, true), (graph) =>
    ledger.call(graph, "cuGraphInstantiate", template, 0),
  );
}
