// NVRTC's debug information leaves out a function's `__shared__` variables. So for a debugger each is followed, on its
// line, by an unused pointer to its type, which makes no code and is described.
import type { HostCode } from "./host-code.ts";
import { closerOf, type Token } from "./tokens.ts";

/** The pointer's name is this, a number and the variable's: an `extern` variable may be declared twice. */
export const SHARED_TYPE_PREFIX = "__warpbook_shared_";

/** The names that the declaration at `start` declares, and its semicolon. */
function declaredAt(tokens: readonly Token[], start: number): [names: string[], end: Token] | undefined {
  const names: string[] = [];
  let angles = 0;
  for (let index = start + 1; index < tokens.length; index++) {
    const { text } = tokens[index];
    const before = tokens[index - 1];
    const isAttribute = text === "[" && tokens[index + 1]?.text === "[";
    if (angles === 0 && /^[[,;]$/.test(text) && before.kind === "word" && !isAttribute)
      names.push(before.text);
    if (text === ";") return [names, tokens[index]];
    if (/^(<|>+)$/.test(text)) angles += text === "<" ? 1 : -text.length;
    if (/^[([{]$/.test(text)) index = closerOf(tokens, index);
    if (index < 0 || /^[)=}]$/.test(text)) return undefined;
  }
  return undefined;
}

function describingIn(body: readonly Token[]): [Token, string][] {
  return body.flatMap(({ text }, index): [Token, string][] => {
    const [names, end] = (text === "__shared__" && declaredAt(body, index)) || [];
    const pointers = names?.map(
      (name) => ` decltype(${name})* __attribute__((unused)) ${SHARED_TYPE_PREFIX}${index}${name};`,
    );
    return pointers && end ? [[end, `;${pointers.join("")}`]] : [];
  });
}

/** What stands in the place of the semicolons after such variables. */
export function describingShared(host: HostCode): [Token, string][] {
  const omitted = new Set(host.omitted().flat());
  return host.all
    .flatMap(({ declarator, body = [] }) => (declarator?.kind === "function" ? describingIn(body) : []))
    .filter(([token]) => !omitted.has(token));
}
