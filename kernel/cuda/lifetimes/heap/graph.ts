import { getHeapSnapshot } from "node:v8";

interface Header {
  meta: { node_fields: string[]; node_types: [string[]]; edge_fields: string[]; edge_types: [string[]] };
  node_count: number;
  edge_count: number;
}

/** V8's format: nodes and edges are rows of numbers in two flat lists, and each node's edges follow the last one's. */
interface Snapshot {
  snapshot: Header;
  nodes: Uint32Array;
  edges: Uint32Array;
  strings: string[];
}

const [ZERO, COMMA] = Buffer.from("0,");

/** `JSON.parse` would need many times the memory for these lists. */
function numbersAt(json: Buffer, key: string, count: number): Uint32Array {
  const numbers = new Uint32Array(count);
  const start = json.indexOf("[", json.indexOf(`"${key}":`)) + 1;
  for (let at = start, end = json.indexOf("]", start), index = 0; at < end; at++) {
    if (json[at] === COMMA) index++;
    else if (json[at] >= ZERO) numbers[index] = numbers[index] * 10 + json[at] - ZERO;
  }
  return numbers;
}

function takeSnapshot(): Snapshot {
  const stream = getHeapSnapshot();
  // The first read makes V8 write all of it.
  const json: Buffer = stream.read();
  stream.destroy();
  const snapshot: Header = JSON.parse(`${json.subarray(0, json.indexOf('"nodes":'))} "nodes": []}`).snapshot;
  return {
    snapshot,
    nodes: numbersAt(json, "nodes", snapshot.node_count * snapshot.meta.node_fields.length),
    edges: numbersAt(json, "edges", snapshot.edge_count * snapshot.meta.edge_fields.length),
    strings: JSON.parse(`{${json.subarray(json.indexOf('"strings":'))}`).strings,
  };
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
    this.#data = takeSnapshot();
    this.size = this.#data.snapshot.node_count;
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
