import { getHeapSnapshot } from "node:v8";

/** V8's format: nodes and edges are rows of numbers in two flat lists, and each node's edges follow the last one's. */
interface Snapshot {
  snapshot: {
    meta: { node_fields: string[]; node_types: [string[]]; edge_fields: string[]; edge_types: [string[]] };
  };
  nodes: number[];
  edges: number[];
  strings: string[];
}

/** A reference from one node of the heap to another. Nodes are numbered from the root, which is 0. */
export interface Edge {
  from: number;
  to: number;
  type: string;
  /** A property's or a variable's name, or an element's index. */
  name: string;
}

/** A heap snapshot of this thread: what refers to what, closures and private fields included. */
export class HeapGraph {
  readonly size: number;
  readonly #data: Snapshot;
  readonly #firstEdge: Uint32Array;

  constructor() {
    const stream = getHeapSnapshot();
    const chunks: Buffer[] = [];
    // The first read makes V8 write all of it.
    for (let chunk = stream.read(); chunk !== null; chunk = stream.read()) chunks.push(chunk);
    stream.destroy();
    this.#data = JSON.parse(Buffer.concat(chunks).toString());
    this.size = this.#data.nodes.length / this.#data.snapshot.meta.node_fields.length;
    this.#firstEdge = new Uint32Array(this.size + 1);
    for (let node = 0; node < this.size; node++)
      this.#firstEdge[node + 1] = this.#firstEdge[node] + this.#field(node, "edge_count");
  }

  /** For an object, the name of its class. */
  name(node: number): string {
    return this.#data.strings[this.#field(node, "name")];
  }

  type(node: number): string {
    return this.#data.snapshot.meta.node_types[0][this.#field(node, "type")];
  }

  /** The number by which the names of edges refer to it. */
  id(node: number): number {
    return this.#field(node, "id");
  }

  edges(from: number): Edge[] {
    const { edges, strings, snapshot } = this.#data;
    const { node_fields, edge_fields, edge_types } = snapshot.meta;
    const found: Edge[] = [];
    for (let edge = this.#firstEdge[from]; edge < this.#firstEdge[from + 1]; edge++) {
      const at = edge * edge_fields.length;
      const type = edge_types[0][edges[at]];
      const name = type === "element" || type === "hidden" ? String(edges[at + 1]) : strings[edges[at + 1]];
      found.push({ from, to: edges[at + 2] / node_fields.length, type, name });
    }
    return found;
  }

  /** Where the edges with these names lead, one after the other. */
  follow(from: number | undefined, ...names: (string | RegExp)[]): number | undefined {
    let node = from;
    for (const wanted of names) {
      if (node === undefined) break;
      node = this.edges(node).find(({ name }) =>
        typeof wanted === "string" ? name === wanted : wanted.test(name),
      )?.to;
    }
    return node;
  }

  #field(node: number, field: string): number {
    const fields = this.#data.snapshot.meta.node_fields;
    return this.#data.nodes[node * fields.length + fields.indexOf(field)];
  }
}
