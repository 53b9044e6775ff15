import type { Call } from "../call.ts";
import { read, readWords, Struct, writeInt, writeWord } from "../glue/memory.ts";
import { invalid, refuse, requireFlags } from "../refusal.ts";
import { Graph, type Node } from "../work/graph.ts";
import { type Calls, type Handler, serve } from "./served.ts";

/** `cudaGraphExecUpdateResult`. */
const UPDATE = { success: 0, topologyChanged: 2, nodeTypeChanged: 3 };
const INSTANTIATE_FLAGS = 0xf;

/** Fills C arrays that have room for `*count` handles each. Without the arrays, it only counts. */
function list(
  { runtime: { graphs } }: Call,
  count: number,
  ...columns: [array: number, nodes: Node[]][]
): void {
  const [[first, { length }]] = columns;
  const room = first === 0 ? length : read(count, 8).word(0);
  for (const [array, nodes] of first === 0 ? [] : columns)
    new Struct(8 * room)
      .setWords(0, ...nodes.slice(0, room).map((node) => graphs.handleOf(node)))
      .storeAt(array);
  writeWord(count, Math.min(room, length));
}

function changeEdges(adds: boolean): Handler {
  return ({ runtime: { graphs } }, handle, fromAt, toAt, count) => {
    const graph = graphs.graph(handle);
    const [from, to] = [fromAt, toAt].map((array) =>
      readWords(array, count).map((node) => graphs.node(node, graph)),
    );
    for (const [index, { dependencies }] of to.entries()) {
      if (dependencies.has(from[index]) === adds)
        invalid(adds ? "an edge is there already" : "an edge is not there");
      dependencies[adds ? "add" : "delete"](from[index]);
    }
  };
}

function instantiate(call: Call, pointer: number, handle: number, flags: number): void {
  requireFlags(flags, INSTANTIATE_FLAGS);
  const { graphs } = call.runtime;
  const executable = graphs.graph(handle).clone();
  executable.executable = true;
  executable.launched = executable.operations();
  writeWord(pointer, graphs.adopt(call, executable, call.resultName()));
}

function launch(call: Call, handle: number, streamHandle: number): void {
  const { graphs, scheduler, sharesDevice } = call.runtime;
  const stream = call.stream(streamHandle);
  const graph = graphs.graph(handle, true);
  graph.launched ??= graph.operations();
  for (const operation of graph.launched) scheduler.submit(stream, operation);
  if (sharesDevice) call.returnWhen(() => stream.backlog === 0);
}

/** Nodes are paired in the order in which they were added. */
function update({ runtime: { graphs } }: Call, handle: number, newer: number, info: number): void {
  const [executable, { nodes }] = [graphs.graph(handle, true), graphs.graph(newer).clone()];
  const shapeOf = (all: Node[]): string => {
    const places = new Map(all.map((node, index) => [node, index]));
    return JSON.stringify(all.map(({ dependencies }) => [...dependencies].map((each) => places.get(each))));
  };
  const retyped = nodes.some(
    ({ operation }, index) => operation.type !== executable.nodes[index]?.operation.type,
  );
  const result =
    shapeOf(nodes) !== shapeOf(executable.nodes)
      ? UPDATE.topologyChanged
      : retyped
        ? UPDATE.nodeTypeChanged
        : UPDATE.success;
  new Struct(24).setInts(0, result).storeAt(info);
  // Programs try an update, and instantiate afresh when it fails. That is no mistake, so there is nothing to tell.
  if (result !== UPDATE.success) refuse("GraphExecUpdateFailure", "");
  for (const [index, node] of executable.nodes.entries()) node.operation = nodes[index].operation;
  executable.launched = undefined;
}

const getEdges: Handler = (call, handle, from, to, count) => {
  const { edges } = call.runtime.graphs.graph(handle);
  list(call, count, [from, edges.map(([node]) => node)], [to, edges.map(([, node]) => node)]);
};

const getDependencies: Handler = (call, handle, array, count) =>
  list(call, count, [array, [...call.runtime.graphs.node(handle).dependencies]]);

const getDependents: Handler = (call, handle, array, count) => {
  const node = call.runtime.graphs.node(handle);
  list(call, count, [array, node.graph.nodes.filter(({ dependencies }) => dependencies.has(node))]);
};

/** CUDA 13 has a list of edge data before the count. Every edge here is a whole dependency, which is always enough. */
function withEdgeData(handler: Handler): Handler {
  return (call, ...args) => handler(call, ...args.toSpliced(-2, 1));
}

export const GRAPH_CALLS: Calls = {
  cudaGraphCreate: serve("out uint", (call, pointer, flags) => {
    requireFlags(flags, 0);
    writeWord(pointer, call.runtime.graphs.adopt(call, new Graph(), call.resultName()));
  }),
  cudaGraphClone: serve("out pointer", (call, pointer, handle) => {
    const { graphs } = call.runtime;
    writeWord(pointer, graphs.adopt(call, graphs.graph(handle).clone(), call.resultName()));
  }),
  cudaGraphNodeFindInClone: serve(
    "out pointer pointer",
    ({ runtime: { graphs } }, pointer, handle, clone) => {
      const node = graphs.node(handle);
      const copy = graphs.graph(clone).copyOf(node);
      writeWord(pointer, graphs.handleOf(copy ?? invalid("that graph has no copy of the node")));
    },
  ),
  cudaGraphDestroy: serve("pointer", (call, handle) =>
    call.runtime.graphs.destroy(call, call.runtime.graphs.graph(handle)),
  ),
  cudaGraphDestroyNode: serve("pointer", ({ runtime: { graphs } }, handle) => {
    const node = graphs.node(handle);
    node.graph.remove(node);
    graphs.forget(node);
  }),

  cudaGraphGetNodes: serve("pointer pointer out", (call, handle, array, count) =>
    list(call, count, [array, call.runtime.graphs.graph(handle).nodes]),
  ),
  cudaGraphGetRootNodes: serve("pointer pointer out", (call, handle, array, count) =>
    list(call, count, [
      array,
      call.runtime.graphs.graph(handle).nodes.filter(({ dependencies }) => dependencies.size === 0),
    ]),
  ),
  cudaGraphNodeGetType: serve("pointer out", (call, handle, type) =>
    writeInt(type, call.runtime.graphs.node(handle).operation.type),
  ),
  cudaGraphGetEdges: serve("pointer pointer pointer pointer out", withEdgeData(getEdges)),
  cudaGraphNodeGetDependencies: serve("pointer pointer pointer out", withEdgeData(getDependencies)),
  cudaGraphNodeGetDependentNodes: serve("pointer pointer pointer out", withEdgeData(getDependents)),
  cudaGraphAddDependencies: serve("pointer pointer pointer pointer size", withEdgeData(changeEdges(true))),
  cudaGraphRemoveDependencies: serve(
    "pointer pointer pointer pointer size",
    withEdgeData(changeEdges(false)),
  ),

  cudaGraphInstantiate: serve("out pointer size", instantiate),
  cudaGraphInstantiateWithFlags: serve("out pointer size", instantiate),
  cudaGraphUpload: serve("pointer pointer", (call, handle, stream) => {
    call.stream(stream);
    call.runtime.graphs.graph(handle, true);
  }),
  cudaGraphLaunch: serve("pointer pointer", launch),
  cudaGraphExecUpdate: serve("pointer pointer out", update),
  cudaGraphExecDestroy: serve("pointer", (call, handle) =>
    call.runtime.graphs.destroy(call, call.runtime.graphs.graph(handle, true)),
  ),
};

export const GRAPH_CALLS_12: Calls = {
  cudaGraphGetEdges: serve("pointer pointer pointer out", getEdges),
  cudaGraphNodeGetDependencies: serve("pointer pointer out", getDependencies),
  cudaGraphNodeGetDependentNodes: serve("pointer pointer out", getDependents),
  cudaGraphAddDependencies: serve("pointer pointer pointer size", changeEdges(true)),
  cudaGraphRemoveDependencies: serve("pointer pointer pointer size", changeEdges(false)),
};
