import type { Resource } from "../../ledger/index.ts";
import type { Call } from "../call.ts";
import { invalid } from "../refusal.ts";
import { NODE_TYPE, type Operation } from "./operation.ts";

/** Handles are numbered from here, where no process has memory. */
const FIRST_HANDLE = 0x5742_0000_0000;

export interface Node {
  graph: Graph;
  operation: Operation;
  dependencies: Set<Node>;
  /** The node that it is a copy of. */
  original?: Node;
}

/** A node that stands for a whole graph. */
export interface ChildGraph extends Operation {
  graph: Graph;
}

/** A node that frees what the graph allocated. The memory is kept for as long as some graph has this. */
export interface GraphFree extends Operation {
  memory: Resource;
}

/**
 * A graph, or an executable one, which is a copy. A launch gives its operations to the stream one by one, so that
 * each kernel is checked against the allocations of that moment.
 */
export class Graph {
  nodes: Node[] = [];
  executable = false;
  /** For an executable one: its `operations`, until one of them is replaced. */
  launched: Operation[] | undefined = undefined;

  add(operation: Operation, dependencies: Node[]): Node {
    operation.keep?.();
    const node = { graph: this, operation, dependencies: new Set(dependencies) };
    this.nodes.push(node);
    return node;
  }

  remove(node: Node): void {
    this.nodes = this.nodes.filter((other) => other !== node);
    for (const { dependencies } of this.nodes) dependencies.delete(node);
  }

  get edges(): [from: Node, to: Node][] {
    return this.nodes.flatMap((to) => [...to.dependencies].map((from): [Node, Node] => [from, to]));
  }

  clone(): Graph {
    const graph = new Graph();
    const copies = new Map(this.nodes.map((node) => [node, graph.add(node.operation, [])]));
    for (const [node, copy] of copies) {
      copy.original = node;
      for (const dependency of node.dependencies) copy.dependencies.add(copies.get(dependency) as Node);
      if (node.operation.type === NODE_TYPE.graph)
        copy.operation = {
          ...node.operation,
          graph: (node.operation as ChildGraph).graph.clone(),
        } as ChildGraph;
    }
    return graph;
  }

  /** In a clone or an executable graph: its copy of a node. */
  copyOf(node: Node): Node | undefined {
    return this.nodes.find(({ original }) => original === node);
  }

  /** Its nodes, each after those that it depends on. */
  sorted(): Node[] {
    const waiting = new Map(
      this.nodes.map((node) => [node, { left: node.dependencies.size, next: [] as Node[] }]),
    );
    for (const [from, to] of this.edges) waiting.get(from)?.next.push(to);
    const order = this.nodes.filter(({ dependencies }) => dependencies.size === 0);
    for (const node of order) {
      for (const next of waiting.get(node)?.next ?? [])
        if (--(waiting.get(next) as { left: number }).left === 0) order.push(next);
    }
    if (order.length < this.nodes.length) invalid("the graph's dependencies form a cycle");
    return order;
  }

  /** What a launch queues, with the operations of child graphs in their places. */
  operations(): Operation[] {
    return this.sorted().flatMap(({ operation }) =>
      operation.type === NODE_TYPE.graph ? (operation as ChildGraph).graph.operations() : operation,
    );
  }

  get memory(): Resource[] {
    return this.nodes.flatMap(({ operation }) =>
      operation.type === NODE_TYPE.graph
        ? (operation as ChildGraph).graph.memory
        : ((operation as GraphFree).memory ?? []),
    );
  }
}

/** The graphs and nodes whose handles native code has. */
export class Graphs {
  readonly #handles = new WeakMap<Graph | Node, number>();
  readonly #objects = new Map<number, Graph | Node>();
  readonly #resources = new Map<Graph, Resource>();
  #count = 0;

  handleOf(object: Graph | Node): number {
    const handle = this.#handles.get(object) ?? FIRST_HANDLE + 16 * this.#count++;
    this.#handles.set(object, handle);
    this.#objects.set(handle, object);
    return handle;
  }

  /** Puts a new graph in the ledger, and gives its handle. */
  adopt(call: Call, graph: Graph, name?: string): number {
    const destroy = (): void => {
      this.#resources.delete(graph);
      for (const object of [graph, ...graph.nodes]) this.forget(object);
    };
    this.#resources.set(graph, call.own(call.context.acquire({ kind: "graph", name, destroy }, () => 0n)));
    return this.handleOf(graph);
  }

  forget(object: Graph | Node): void {
    this.#objects.delete(this.#handles.get(object) ?? 0);
  }

  destroy(call: Call, graph: Graph): void {
    const resource =
      this.#resources.get(graph) ?? invalid("a child graph or a capture ends with what holds it");
    const { memory } = graph;
    if (memory.length > 0) call.runtime.scheduler.waitForAll([resource.context]);
    call.release([resource]);
    call.release(memory.filter((each) => !this.holds(each)));
  }

  /** Whether memory belongs to a graph, and not to the program. */
  holds(memory: Resource): boolean {
    return [...this.#resources.keys()].some((graph) => graph.memory.includes(memory));
  }

  graph(handle: number, executable: boolean = false): Graph {
    const graph = this.#objects.get(handle);
    if (graph instanceof Graph && graph.executable === executable) return graph;
    return invalid(
      `its ${executable ? "executable " : ""}graph ${handle === 0 ? "is null" : "was destroyed, or never made"}`,
    );
  }

  /** With a `graph`, the node must be one of its own. */
  node(handle: number, graph?: Graph): Node {
    const node = this.#objects.get(handle);
    if (!node || node instanceof Graph)
      invalid(`a node ${handle === 0 ? "is null" : "was destroyed, or never made"}`);
    return !graph || node.graph === graph ? node : invalid("a node belongs to another graph");
  }
}
