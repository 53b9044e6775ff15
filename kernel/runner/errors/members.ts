// What was meant by a member that an object does not have. It runs none of the user's getters or proxies.
import { types } from "node:util";
import { type Receiver, spellingOfLaunch, spellingOfMember } from "../../support/python-habits.ts";
import { didYouMean, nearest, styleless } from "../../support/spelling.ts";
import { loadCuda, loadedNotebook } from "../device/load.ts";

const MOST_KEYS = 5_000;

type Class = abstract new (...args: never[]) => unknown;

/** Empty until a cell has used `cuda`. */
function apiClasses(): [Receiver, Class][] {
  if (!loadedNotebook()) return [];
  const { cuda } = loadCuda();
  return [
    ["array", cuda.DeviceArray],
    ["array", cuda.PinnedArray],
    ["kernel", cuda.Kernel],
    ["event", cuda.Event],
    ["stream", cuda.Stream],
    ["module", cuda.Module],
    ["graph", cuda.Graph],
    ["context", cuda.Context],
  ];
}

/** The value and its prototypes. Empty if one of them is a proxy, which can have any member. */
function chainOf(value: unknown): object[] {
  const chain: object[] = [];
  for (let link = value == null ? null : Object(value); link !== null; link = Object.getPrototypeOf(link)) {
    if (types.isProxy(link)) return [];
    chain.push(link);
  }
  return chain;
}

export function receiverOf(value: unknown): Receiver | undefined {
  const cuda = loadedNotebook() && loadCuda().cuda;
  if (cuda && (value === cuda || value === cuda.random)) return value === cuda ? "cuda" : "random";
  const chain = chainOf(value);
  return apiClasses().find(([, { prototype }]) => chain.includes(prototype))?.[0];
}

function isTemplate(value: unknown): boolean {
  return Boolean(loadedNotebook()) && chainOf(value).includes(loadCuda().cuda.KernelTemplate.prototype);
}

function memberNames(value: unknown): string[] {
  // The own names of a list are its indices.
  const isList = (link: object): boolean =>
    link === Object(value) && (Array.isArray(link) || ArrayBuffer.isView(link));
  const chain = chainOf(typeof value === "string" ? "" : value).filter((link) => link !== Object.prototype);
  return chain.flatMap((link) =>
    isList(link) ? ["length"] : Object.getOwnPropertyNames(link).slice(0, MOST_KEYS),
  );
}

type Found = { value: unknown } | { owner: unknown; object: string; member: string };

/** Follows a path such as `a.b[0].c` from the globals, to its value or to the member that is missing. */
export function follow(path: string): Found | undefined {
  let value: unknown = globalThis;
  for (const { 0: member, index } of path.matchAll(/[\w$]+/g)) {
    const chain = chainOf(value);
    const descriptor = chain.map((link) => Object.getOwnPropertyDescriptor(link, member)).find(Boolean);
    if (!descriptor && index > 0 && chain.length > 0)
      return { owner: value, object: path.slice(0, index).replace(/\??[.[]$/, ""), member };
    if (!descriptor || !("value" in descriptor)) return undefined;
    value = descriptor.value;
  }
  return { value };
}

/** The same name in another style comes first, then another library's name, then a slip. */
function meant(
  object: string,
  member: string,
  known: string[],
  receiver: Receiver | undefined,
): string | undefined {
  const near = nearest(member, known);
  const habit = receiver && spellingOfMember(receiver, object, member);
  const isRestyled = near.some((name) => styleless(name) === styleless(member) && /^[a-z]/.test(name));
  return (!isRestyled && habit) || didYouMean(near);
}

export function hintOnMissing(owner: unknown, object: string, member: string): string | undefined {
  const receiver = object === "display" && typeof owner === "function" ? "display" : receiverOf(owner);
  if (isTemplate(owner) && memberNames(loadCuda().cuda.Kernel.prototype).includes(member))
    return `A template needs its arguments first: ${object}.specialize(…).${member}.`;
  if (receiver === "cuda" && /^(cu[A-Z]|CU_)/.test(member) && member in loadCuda().cuda.driver)
    return `That is ${object}.driver.${member}.`;
  const hint = meant(object, member, memberNames(owner), receiver);
  if (hint || receiver !== "module") return hint;
  return `A module gives what it holds by name: ${object}.kernel("${member}"), or likewise with global, dtype or constant.`;
}

/** For a method of a local variable or of a call's result, whose type is not known here. */
export function hintOnUnknown(object: string, member: string): string | undefined {
  const classes = apiClasses();
  const prototypes = [
    ...classes.map(([, { prototype }]) => prototype),
    Array.prototype,
    Float32Array.prototype,
    String.prototype,
    Number.prototype,
    Map.prototype,
  ];
  const known = prototypes.flatMap(memberNames);
  for (const [receiver] of classes) {
    const habit = spellingOfMember(receiver, object, member);
    const isCudas = /^(array|event)$/.test(receiver);
    if (habit && isCudas && !nearest(member, known).some((name) => styleless(name) === styleless(member)))
      return `If \`${object}\` is a CUDA ${receiver}: ${habit[0].toLowerCase()}${habit.slice(1)}`;
  }
  return known.includes(member) ? undefined : didYouMean(nearest(member, known));
}

/** For a value that was called, and is no function. */
export function hintOnCalled(value: unknown, path: string): string | undefined {
  if (receiverOf(value) === "kernel") return spellingOfLaunch(path);
  return isTemplate(value) ? spellingOfLaunch(`${path}.specialize(…)`) : undefined;
}

/** For a path through the `best` of a sweep that has none. */
export function hintOnBest(path: string): string | undefined {
  const sweep = /^(.*)\.best\b/.exec(path)?.[1];
  if (sweep === undefined) return undefined;
  const [best, rows, picture] = ["best", "rows", "picture"].map((member) => {
    const found = follow(`${sweep}.${member}`);
    return found && "value" in found ? found : undefined;
  });
  if (!best || best.value !== undefined || !rows || !picture) return undefined;
  return `A sweep has no \`best\` on the simulator, which has no times, or if every combination failed. Choose from ${sweep}.rows.`;
}

/** Whether the last member of a path is a getter of the API, such as `shape`. */
export function isApiGetter(path: string): boolean {
  const [, object, member] = /^(.*)\.([\w$]+)$/.exec(path) ?? [];
  const found = object === undefined ? undefined : follow(object);
  return (
    found !== undefined &&
    "value" in found &&
    receiverOf(found.value) !== undefined &&
    memberNames(found.value).includes(member)
  );
}
