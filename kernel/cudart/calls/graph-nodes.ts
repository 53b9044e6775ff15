import { Geometry } from "../../runtime/index.ts";
import type { Call } from "../call.ts";
import { nativeAddress } from "../glue/glue.ts";
import { read, readWords, Struct, writeWord } from "../glue/memory.ts";
import { invalid } from "../refusal.ts";
import { Copy } from "../work/copy.ts";
import { eventWith, recording, waitingFor } from "../work/events.ts";
import { Fill } from "../work/fill.ts";
import type { ChildGraph, Node } from "../work/graph.ts";
import { HostFunction } from "../work/host-function.ts";
import { Launch } from "../work/launch.ts";
import { NODE_TYPE, type Operation } from "../work/operation.ts";
import { linear, row } from "../work/sides.ts";
import { copy3D } from "./copies.ts";
import { type Calls, serve } from "./served.ts";

/** Where the fields of `cudaKernelNodeParams` and `cudaMemsetParams` are. */
const KERNEL = { grid: 8, block: 20, sharedBytes: 32, args: 40, bytes: 56 };
const MEMSET = { pitch: 8, value: 16, unit: 20, width: 24, height: 32, bytes: 40 };

type Describe = (call: Call, ...args: number[]) => Operation;

/** The lists of pointers to arguments that have been given out, which callers go on reading. */
const argumentLists = new WeakMap<Launch, Struct>();

function replace(node: Node, operation: Operation): void {
  if (node.operation.type !== operation.type) invalid("its node is of another type");
  operation.keep?.();
  node.operation = operation;
  node.graph.launched = undefined;
}

/** The three calls for a type of node: to add one, to change it, and to change it in an executable graph. */
function nodeCalls([add, set, setInExecutable]: string[], types: string, describe: Describe): Calls {
  const calls = {
    [add]: serve(`out pointer pointer size ${types}`, (call, pointer, handle, after, count, ...args) => {
      const { graphs } = call.runtime;
      const graph = graphs.graph(handle);
      const dependencies = readWords(after, count).map((node) => graphs.node(node, graph));
      if (new Set(dependencies).size < count) invalid("a dependency is given twice");
      writeWord(pointer, graphs.handleOf(graph.add(describe(call, ...args), dependencies)));
    }),
    [set]: serve(`pointer ${types}`, (call, node, ...args) =>
      replace(call.runtime.graphs.node(node), describe(call, ...args)),
    ),
    [setInExecutable]: serve(`pointer pointer ${types}`, (call, executable, handle, ...args) => {
      const { graphs } = call.runtime;
      const node = graphs.node(handle);
      const copy = graphs.graph(executable, true).copyOf(node);
      replace(
        copy ?? invalid("its node is not from the graph that was instantiated"),
        describe(call, ...args),
      );
    }),
  };
  return Object.fromEntries(Object.entries(calls).filter(([name]) => name.startsWith("cuda")));
}

function namesFor(type: string, setter: string = "SetParams", suffix: string = ""): string[] {
  return [
    `cudaGraphAdd${type}Node`,
    `cudaGraph${type}Node${setter}`,
    `cudaGraphExec${type}Node${setter}`,
  ].map((name) => name + suffix);
}

function kernelNode(call: Call, address: number): Launch {
  const params = read(address, KERNEL.bytes);
  const geometry = new Geometry().set({
    grid: params.dim3(KERNEL.grid),
    block: params.dim3(KERNEL.block),
    sharedMemBytes: params.uint(KERNEL.sharedBytes),
  });
  return new Launch(
    call,
    call.context,
    call.runtime.registry.function(params.word(0)),
    geometry,
    params.word(KERNEL.args),
  );
}

function memsetNode(call: Call, address: number): Fill {
  const params = read(address, MEMSET.bytes);
  const unit = params.uint(MEMSET.unit);
  const side = {
    address: params.word(0),
    pitch: params.word(MEMSET.pitch),
    rows: 0,
    spelled: () => "its target",
  };
  const box = { width: unit * params.word(MEMSET.width), height: params.word(MEMSET.height), depth: 1 };
  return new Fill(call, side, box, params.uint(MEMSET.value), unit);
}

function getKernelParams(call: Call, handle: number, params: number): void {
  const launch = call.runtime.graphs.node(handle).operation;
  if (!(launch instanceof Launch)) invalid("its node is no kernel");
  const { grid, block, sharedBytes } = launch.geometry;
  const { parameters } = launch.function.in(call.context).signature;
  const pointers = parameters.map(({ offset }) => nativeAddress(launch.args) + offset);
  const list = argumentLists.get(launch) ?? new Struct(8 * pointers.length).setWords(0, ...pointers);
  argumentLists.set(launch, list);
  new Struct(KERNEL.bytes)
    .setWords(0, launch.function.standIn)
    .setInts(KERNEL.grid, ...grid.toList(), ...block.toList(), sharedBytes)
    .setWords(KERNEL.args, nativeAddress(list.bytes))
    .storeAt(params);
}

export const GRAPH_NODE_CALLS: Calls = {
  ...nodeCalls(namesFor("Kernel"), "pointer", kernelNode),
  ...nodeCalls(namesFor("Memset"), "pointer", memsetNode),
  ...nodeCalls(namesFor("Memcpy"), "pointer", copy3D),
  ...nodeCalls(
    namesFor("Memcpy", "SetParams", "1D"),
    "pointer pointer size int",
    (call, to, from, bytes, kind) =>
      new Copy(call, linear(call, -1, "target", to), linear(call, -1, "source", from), row(bytes), kind),
  ),
  ...nodeCalls(namesFor("Host"), "pointer", (call, params) => {
    const [fn, data] = readWords(params, 2);
    return new HostFunction(call, fn, [data]);
  }),
  ...nodeCalls(namesFor("EventRecord", "SetEvent"), "pointer", (call, event) =>
    recording(call, eventWith(call, event)),
  ),
  ...nodeCalls(namesFor("EventWait", "SetEvent"), "pointer", (call, event) =>
    waitingFor(call, eventWith(call, event)),
  ),
  ...nodeCalls(
    namesFor("ChildGraph").with(1, ""),
    "pointer",
    ({ runtime, site }, child): ChildGraph => ({
      type: NODE_TYPE.graph,
      site,
      graph: runtime.graphs.graph(child).clone(),
    }),
  ),
  ...nodeCalls(["cudaGraphAddEmptyNode"], "", ({ site }) => ({ type: NODE_TYPE.empty, site })),

  cudaGraphKernelNodeGetParams: serve("pointer out", getKernelParams),
  cudaGraphChildGraphNodeGetGraph: serve("pointer out", ({ runtime: { graphs } }, handle, pointer) =>
    writeWord(
      pointer,
      graphs.handleOf(
        (graphs.node(handle).operation as ChildGraph).graph ?? invalid("its node is no child graph"),
      ),
    ),
  ),
};
