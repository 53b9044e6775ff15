// From a path through V8's heap to what the author of the code would call its steps.

import { Kernel } from "../../kernels/kernel.ts";
import { Module } from "../../kernels/module.ts";
import { KernelTemplate } from "../../kernels/template.ts";
import { CudaArray } from "../../memory/array.ts";
import { Graph } from "../../streams/graph.ts";
import type { Edge, HeapGraph } from "./graph.ts";

/** What keeps a resource alive, from the outermost holder inwards. */
export type Chain = string[];

const A_TIMER = "a timer (setTimeout or setInterval)";
export const A_VIEW = "a view of it";
export const A_TYPED_ARRAY = "a typed array over it";

/** A chain names these, and not their private fields. */
export const LIBRARY_CLASSES: [type: { prototype: object }, words: string][] = [
  [CudaArray, A_VIEW],
  [Graph, "a graph that was captured from it"],
  [Kernel, "a kernel of it"],
  [KernelTemplate, "a kernel of it"],
  [Module, "its compiled code"],
];

/** Scripts that are neither cells nor the user's own files. */
const NOT_THE_USERS = /^$|^node:|\/node_modules\/|\/dist\/(chunks|kernel)\//;

function isUsersFunction(graph: HeapGraph, closure: number | undefined): boolean {
  const script = graph.follow(closure, "shared", /^script/, "name");
  return script !== undefined && !NOT_THE_USERS.test(graph.name(script));
}

function isScope(graph: HeapGraph, node: number): boolean {
  return graph.name(node).startsWith("system / Context");
}

function named(noun: string, name: string): string {
  return name === "" ? `an unnamed ${noun}` : `${noun} \`${name}\``;
}

/** What to call the holder that an edge leaves, if its insides would mean nothing to the user. */
function holderOf(
  graph: HeapGraph,
  { from, name }: Edge,
  prototypes: Map<number, number>,
): string | undefined {
  if (name.includes(" pair in WeakMap")) return "its entry in a WeakMap";
  if (/^(bindings|bound_)/.test(name) && graph.type(from) === "closure") return "a value that bind() gave it";
  if (graph.type(from) !== "object") return undefined;
  if (name === "_onTimeout" || name === "_timerArgs") return A_TIMER;
  if (name === "_events") return "an event listener";
  if (/^<symbol (error_)?stack/.test(name) || name === "<symbol>") return "the stack trace of a stored error";
  if (name === "reactions_or_result") return "a promise";
  if (graph.name(from) === "ArrayBuffer") return A_TYPED_ARRAY;
  if (graph.name(from) === "Generator") {
    const body = graph.follow(from, "function") as number;
    return isUsersFunction(graph, body)
      ? `${named("function", graph.name(body))}, paused at await or yield`
      : undefined;
  }
  for (
    let type = graph.follow(from, "__proto__");
    type !== undefined;
    type = graph.follow(type, "__proto__")
  ) {
    const index = prototypes.get(type);
    if (index !== undefined) return LIBRARY_CLASSES[index][1];
  }
  return undefined;
}

/** What an edge adds to an expression such as `state.tiles`. */
function accessorOf(graph: HeapGraph, { from, type, name }: Edge): string {
  if (type === "element") return `[${name}]`;
  if (type === "property") return name === "__proto__" ? "" : `.${name.replace(/^[gs]et /, "")}`;
  if (name !== "table") return "";
  return graph.name(from) === "Map" ? ".get(…)" : "[…]";
}

/** `variable` is the notebook's name for the start of the path, if it has one. */
export function chainOf(
  graph: HeapGraph,
  path: Edge[],
  variable: string | undefined,
  prototypes: Map<number, number>,
): Chain {
  const links: string[] = [];
  let open: { noun: string; expression: string } | undefined;
  if (variable !== undefined) open = { noun: "variable", expression: variable };
  const close = (next?: string): void => {
    if (open) links.push(named(open.noun, open.expression));
    open = undefined;
    if (next && next !== links.at(-1)) links.push(next);
  };
  let inUsersScope = false;
  for (const edge of path) {
    const { from, type, name } = edge;
    const holder = holderOf(graph, edge, prototypes);
    if (holder) {
      close(holder);
      // A timer needs nothing to hold it.
      if (holder === A_TIMER && variable === undefined) links.splice(0, links.length - 1);
      if (LIBRARY_CLASSES.some(([, words]) => words === holder) || holder === A_TYPED_ARRAY) break;
      inUsersScope = name === "context";
    } else if (graph.type(from) === "closure" && name === "context" && type === "internal") {
      inUsersScope = isUsersFunction(graph, from);
      // Node's own globals, such as clearInterval, lead to its lists of timers and the like.
      if (!inUsersScope && open?.expression.startsWith("globalThis.")) open = undefined;
      close(inUsersScope ? named("closure", graph.name(from)) : undefined);
    } else if (type === "context") {
      close();
      if (inUsersScope) open = { noun: "captured variable", expression: name };
    } else if (inUsersScope && isScope(graph, from) && !isScope(graph, edge.to)) {
      // V8 does not name the variables of a block.
      close("a variable of the block around it");
    } else if (type === "property" && /^global\b/.test(graph.name(from))) {
      open = { noun: "variable", expression: `globalThis.${name}` };
    } else if (open) open.expression += accessorOf(graph, edge);
  }
  close();
  return links.length > 0 ? links : ["an object inside Node, Warpbook or an imported module"];
}
