// Only a heap snapshot can see into closures, timers and errors.

import { randomUUID } from "node:crypto";
import { type Edge, HeapGraph } from "./graph.ts";
import { type Chain, chainOf, LIBRARY_CLASSES } from "./words.ts";

const STACK_ROOTS = /^\((Stack roots|Handle scope)\)$/;
const WEAK_MAP_ENTRY = /part of key \(.*? @(\d+)\) -> value/;

/** Lists of objects that are to be found again in a snapshot, by a key that nothing else has. */
const bookmarks = new Map<string, Record<string, unknown[]>>();

function snapshotWith<Name extends string>(
  lists: Record<Name, unknown[]>,
): [graph: HeapGraph, bookmark: number, nodesOf: (list: Name) => Map<number, number>] {
  const key = randomUUID();
  bookmarks.set(key, { ...lists, [key]: [] });
  let graph: HeapGraph;
  try {
    graph = new HeapGraph();
  } finally {
    bookmarks.clear();
  }
  let bookmark = graph.size - 1;
  while (bookmark > 0 && (graph.type(bookmark) !== "object" || graph.follow(bookmark, key) === undefined))
    bookmark--;
  const nodesOf = (list: Name): Map<number, number> => {
    const elements = graph
      .edges(graph.follow(bookmark, list) as number)
      .filter(({ type }) => type === "element");
    return new Map(elements.map(({ to, name }) => [to, Number(name)]));
  };
  return [graph, bookmark, nodesOf];
}

/** Whether an edge would keep its target through the collection at the end of the cell. */
function retains(graph: HeapGraph, { from, to, type, name }: Edge): boolean {
  if (type === "weak" || name === "weak_refs_keep_during_job" || graph.type(to) === "code") return false;
  if (name === "owner") return graph.follow(from, "ledger") === undefined;
  const key = type === "internal" ? WEAK_MAP_ENTRY.exec(name)?.[1] : undefined;
  return key === undefined || Number(key) === graph.id(from);
}

/**
 * For each target, the shortest chain to it from a variable, and the shortest from anything else. The running code's
 * stack does not count, since this search has the targets on it.
 */
export function retainersOf(targets: object[], variables: (readonly [string, unknown])[]): Chain[][] {
  const holders = variables.filter(([, value]) => Object(value) === value && value !== globalThis);
  const [graph, bookmark, nodesOf] = snapshotWith({
    targets,
    values: holders.map(([, value]) => value),
    prototypes: LIBRARY_CLASSES.map(([{ prototype }]) => prototype),
  });
  const [wanted, values, prototypes] = [nodesOf("targets"), nodesOf("values"), nodesOf("prototypes")];
  const stack = graph
    .edges(0)
    .flatMap(({ to }) => graph.edges(to).map((edge) => edge.to))
    .filter((node) => graph.type(node) === "synthetic" && STACK_ROOTS.test(graph.name(node)));
  const seen = new Uint8Array(graph.size);
  for (const node of [0, bookmark, ...values.keys(), ...stack]) seen[node] = 1;
  const reachedBy = new Array<Edge | undefined>(graph.size);

  /** Breadth first, through what no earlier search has reached. */
  const search = (roots: number[]): Map<number, Edge[]> => {
    const paths = new Map<number, Edge[]>();
    const queue = [...roots];
    for (const node of queue) {
      for (const edge of graph.edges(node)) {
        const isNews = wanted.has(edge.to) && !paths.has(edge.to);
        if ((seen[edge.to] && !isNews) || !retains(graph, edge)) continue;
        if (isNews) {
          const path = [edge];
          for (let step = reachedBy[node]; step; step = reachedBy[step.from]) path.push(step);
          paths.set(edge.to, path.reverse());
        }
        if (seen[edge.to]) continue;
        seen[edge.to] = 1;
        reachedBy[edge.to] = edge;
        queue.push(edge.to);
      }
    }
    return paths;
  };

  // Every function leads to the global object, and so to everything. So what the variables do not hold goes first.
  const [fromElsewhere, fromVariables] = [[0], [...values.keys()]].map(search);
  const chains = targets.map((): Chain[] => []);
  for (const [node, index] of wanted) {
    for (const path of [fromVariables.get(node), fromElsewhere.get(node)]) {
      if (path)
        chains[index].push(chainOf(graph, path, holders[values.get(path[0].from) ?? -1]?.[0], prototypes));
    }
  }
  return chains;
}
