// What one head declares. A head is the tokens up to a `;`, `{` or `}`.
import { CLASS_KEYS, splitList } from "../source/split.ts";
import { closerOf, spell, type Token } from "../source/tokens.ts";
import type { CppName } from "./model.ts";

const words = (list: string): Set<string> => new Set(list.split(/\s+/));

/** What begins a statement that declares nothing. */
const STATEMENTS = words(`return else case default break continue goto do if while switch delete new throw
  sizeof static_assert asm friend operator try catch`);

export const QUALIFIERS =
  words(`const constexpr volatile static extern inline typedef typename mutable virtual explicit
  register struct class union enum __restrict__ __restrict __global__ __device__ __host__ __shared__ __constant__
  __managed__ __grid_constant__ __forceinline__ __noinline__`);

export const BASIC_TYPES = words("void bool char short int long float double signed unsigned auto");

const isWord = (token: Token | undefined): boolean => token?.kind === "word";
const has = (tokens: Token[], text: string): boolean => tokens.some((token) => token.text === text);

/** The index after the template arguments at `open`, or −1. */
export function afterAngles(tokens: Token[], open: number): number {
  let depth = 0;
  for (let index = open; index < tokens.length; index++) {
    const { text } = tokens[index];
    if (text === "<") depth++;
    if (/^>+$/.test(text)) depth -= text.length;
    if (depth <= 0) return index + 1;
  }
  return -1;
}

/** The words with which tokens begin, if they begin as `const ns::Type<T>* name` does, and the index after them. */
function leadingWords(tokens: Token[]): { found: Token[]; end: number } {
  const found: Token[] = [];
  let end = 0;
  while (end < tokens.length) {
    const token = tokens[end];
    const afterArguments = token.text === "<" && found.length > 0 ? afterAngles(tokens, end) : -1;
    if (token.text === "::") found.pop();
    else if (isWord(token)) found.push(token);
    else if (afterArguments < 0 && !/^(\*|&&?|"C")$/.test(token.text)) break;
    end = Math.max(end + 1, afterArguments);
  }
  return { found, end };
}

/** The name of the type that tokens such as `const float4*` spell. */
export function typeNamed(tokens: Token[]): string | undefined {
  return leadingWords(tokens).found.findLast(({ text }) => !QUALIFIERS.has(text))?.text;
}

/** `float* x` of `float* x = 0`: its name, its type's name and the index after the name. */
function declared(tokens: Token[]): { name: Token; type: string; end: number } | undefined {
  const { found, end } = leadingWords(tokens);
  const [type, name] = found.filter(({ text }) => !QUALIFIERS.has(text)).slice(-2);
  if (!name || name !== tokens[end - 1] || BASIC_TYPES.has(name.text)) return undefined;
  if (found.some(({ text }) => STATEMENTS.has(text))) return undefined;
  return /^[=([:]$/.test(tokens[end]?.text ?? "=") ? { name, type: type.text, end } : undefined;
}

const LONGEST_DECLARATION = 400;

/** On one line, and cut short if it is long. */
export function shown(tokens: Token[]): string {
  const text = spell(tokens).replace(/\( /g, "(").replace(/ \)/g, ")");
  return text.length > LONGEST_DECLARATION ? `${text.slice(0, LONGEST_DECLARATION)}…` : text;
}

/** `float x, *y = 0`, or with `typedef` the same as types. */
export function variablesIn(head: Token[]): CppName[] {
  const [first = [], ...others] = splitList(head);
  const start = declared(first);
  if (!start) return [];
  const type = first.slice(
    0,
    first.findLastIndex((token, index) => index < start.end - 1 && !/^[*&]/.test(token.text)) + 1,
  );
  const kind = has(type, "typedef") ? "type" : "variable";
  return [first, ...others.map((other) => [...type, ...other])].flatMap((tokens): CppName[] => {
    const one = declared(tokens);
    if (!one) return [];
    const value = /^[=:]$/.test(tokens[one.end]?.text) ? tokens.slice(one.end + 1) : undefined;
    const declaration = shown(tokens).replace(/ ?=$/, "");
    return [{ name: one.name.text, kind, declaration, type: one.type, value, offset: one.name.span.start }];
  });
}

/** What is inside the parentheses at `open`, which may not be closed yet. */
function listAt(tokens: Token[], open: number): Token[][] {
  const close = closerOf(tokens, open);
  return splitList(tokens.slice(open + 1, close < 0 ? undefined : close));
}

/** The parameters of a function, constructor or lambda. */
export function parametersIn(head: Token[]): CppName[] {
  const capture = head.findLastIndex(({ text }, index) => text === "(" && head[index - 1]?.text === "]");
  const open =
    capture >= 0
      ? capture
      : head.findIndex(({ text }, index) => text === "(" && head[index + 1]?.text !== ")");
  return open < 0 ? [] : listAt(head, open).flatMap(variablesIn);
}

export function functionIn(head: Token[]): CppName | undefined {
  const found = declared(head);
  if (!found || head[found.end]?.text !== "(" || has(head, "typedef")) return undefined;
  const parameters = listAt(head, found.end);
  // `dim3 block(16, 16)` is a variable.
  if (parameters.some(([first]) => !isWord(first) && !/^(\.\.\.|::)$/.test(first.text))) return undefined;
  const types = parameters.map((tokens) => tokens.slice(0, (declared(tokens)?.end ?? tokens.length + 1) - 1));
  return {
    name: found.name.text,
    kind: "function",
    declaration: shown(head.slice(0, closerOf(head, found.end) + 1 || undefined)),
    type: found.type,
    parameterTypes: types.map((tokens) => tokens.map(({ text }) => text).join(" ")).join(),
  };
}

/** `struct Body : Base`, for a head that a `{` follows. Without a tag, its name is empty. */
export function classIn(head: Token[]): CppName | undefined {
  const key = head.findIndex(({ text }) => CLASS_KEYS.has(text));
  if (key < 0 || has(head, "(") || has(head, "=")) return undefined;
  const colon = head.findIndex(({ text }) => text === ":");
  const tag = head.slice(key, colon < 0 ? undefined : colon).find((token) => !CLASS_KEYS.has(token.text));
  const bases = colon < 0 ? [] : splitList(head.slice(colon + 1)).flatMap((base) => typeNamed(base) ?? []);
  return { name: tag?.text ?? "", kind: "type", declaration: shown(head.slice(key)), members: [], bases };
}

/** `using Real = float` and `namespace cg = cooperative_groups`. */
export function aliasIn(head: Token[]): CppName | undefined {
  const [keyword, name, equals] = head;
  if (equals?.text !== "=" || !/^(using|namespace)$/.test(keyword.text)) return undefined;
  const kind = keyword.text === "using" ? "type" : "namespace";
  return { name: name.text, kind, declaration: shown(head), type: typeNamed(head.slice(3)) };
}
