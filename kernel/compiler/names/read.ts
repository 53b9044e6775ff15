// `source/outline.ts` needs preprocessed code whose brackets match. This reads code that is still being typed,
// and the toolkit's headers with every branch of their conditions. It skips whatever it does not follow.
import { splitList } from "../source/split.ts";
import { closerOf, type Segment, type Token, tokenize } from "../source/tokens.ts";
import { docAround } from "./comments.ts";
import { afterAngles, aliasIn, classIn, functionIn, parametersIn, shown, variablesIn } from "./heads.ts";
import type { CppName } from "./model.ts";

/** What a `{` has opened. */
interface Block {
  kind: "namespace" | "class" | "enum" | "code";
  scope?: string;
  /** The class or enum, and the head that declared it. */
  owner?: CppName;
  head?: Token[];
  /** Shared by the names that end with this block. */
  extent?: { start: number; end: number };
}

/** A longer head is a table of data. */
const MOST_HEAD_TOKENS = 2_000;
const ATTRIBUTE =
  /^(__attribute__|__declspec|alignas|__(builtin_)?align__|__launch_bounds__|__cluster_dims__|__maxnreg__)$/;

/** Without attributes, access labels and the words that `isNoise`, each with its arguments. */
function plain(head: Token[], isNoise: (word: string) => boolean): Token[] {
  const kept: Token[] = [];
  for (let index = 0; index < head.length; index++) {
    const { text } = head[index];
    const next = head[index + 1];
    if (/^(public|private|protected)$/.test(text) && next?.text === ":") index++;
    else if (!ATTRIBUTE.test(text) && !isNoise(text)) kept.push(head[index]);
    else if (next?.text === "(") index = Math.max(index, closerOf(head, index + 1));
  }
  return kept;
}

class Reader {
  readonly names: CppName[] = [];
  readonly #text: string;
  readonly #open: Block[] = [{ kind: "namespace" }];
  /** The class whose `}` came just before this head. */
  #closed: Block | undefined;
  /** Where the code before this head ends. */
  #previous = 0;

  constructor(text: string) {
    this.#text = text;
  }

  get #block(): Block {
    return this.#open[this.#open.length - 1];
  }

  define({ directive, tokens }: Segment): void {
    const [keyword, name, next] = tokens;
    if (!directive || keyword?.text !== "define" || name?.kind !== "word") return;
    const value = next?.text === "(" && !next.spaced ? undefined : tokens.slice(2);
    const line = this.#text.lastIndexOf("\n#", directive.start - 2);
    const doc = docAround(
      this.#text,
      Math.max(this.#previous, line + 1),
      directive.start,
      (tokens.at(-1) as Token).span.end,
    );
    this.names.push({ name: name.text, kind: "macro", declaration: `#${shown(tokens)}`, doc, value });
  }

  /** `whole` is the head as written, and `head` what is left of it. */
  read(whole: Token[], head: Token[], ending: Token): void {
    const closed = this.#closed;
    this.#closed = undefined;
    const inner: Block = {
      kind: "code",
      extent: { start: whole[0]?.span.start ?? ending.span.start, end: Infinity },
    };
    const doc = (): string | undefined =>
      docAround(this.#text, this.#previous, whole[0].span.start, (whole.at(-1) as Token).span.end);
    if (this.#block.kind === "enum") this.#readEnumerators(head);
    else if (closed && head.length > 0) this.#readTrailer(closed, head);
    else if (head.length > 0) this.#readDeclaration(head, ending.text === "{" ? inner : undefined, doc);

    if (ending.text === "{") this.#open.push(inner);
    if (ending.text === "}" && this.#open.length > 1) {
      const block = this.#open.pop() as Block;
      if (block.extent) block.extent.end = ending.span.end;
      if (block.owner) this.#closed = block;
    }
    this.#previous = ending.span.end;
  }

  #add(name: CppName, { kind, owner, scope, extent }: Block = this.#block): void {
    this.names.push(Object.assign(name, { scope, extent }));
    if (kind === "class") owner?.members?.push(name);
  }

  #readEnumerators(head: Token[]): void {
    for (const tokens of splitList(head)) {
      const [{ text: name, span }] = tokens;
      const { end } = (tokens.at(-1) as Token).span;
      const doc = docAround(this.#text, this.#previous, span.start, end);
      this.#add({ name, kind: "enumerator", declaration: shown(tokens), doc, type: this.#block.owner?.name });
      this.#previous = end;
    }
  }

  /** The names in `struct { … } a, b;` and `typedef struct { … } Body;`. */
  #readTrailer({ owner, head: before = [] }: Block, head: Token[]): void {
    const type = { ...head[0], text: owner?.name || "struct {…}", kind: "word" as const, spaced: true };
    for (const name of variablesIn([...before.filter(({ text }) => text === "typedef"), type, ...head])) {
      if (!owner?.name) Object.assign(name, { members: owner?.members, type: undefined, doc: owner?.doc });
      if (!owner?.name && name.kind === "type") name.declaration = `${owner?.declaration} ${name.name}`;
      this.#add(name);
    }
  }

  /** `inner` is the block that the head opens, if it opens one. */
  #readDeclaration(whole: Token[], inner: Block | undefined, doc: () => string | undefined): void {
    const around = this.#block;
    const start = whole[0].text === "template" ? Math.max(0, afterAngles(whole, 1)) : 0;
    const head = whole.slice(start);
    const template = start > 0 ? `${shown(whole.slice(0, start))} ` : "";
    const add = (name: CppName): void =>
      this.#add(
        Object.assign(name, { declaration: template + name.declaration, doc: doc(), isTemplate: start > 0 }),
      );
    const texts = head.map(({ text }) => text);

    if (inner && (texts.includes("namespace") || texts.at(-1) === '"C"')) {
      const name = texts.includes("namespace") && texts.at(-1) !== "namespace" ? texts.at(-1) : undefined;
      if (name) add({ name, kind: "namespace", declaration: shown(head) });
      Object.assign(inner, { kind: "namespace", scope: name ?? around.scope, extent: undefined });
      return;
    }
    for (const parameter of inner ? splitList(whole.slice(2, Math.max(2, start - 1))) : [])
      for (const name of variablesIn(parameter)) this.#add(name, inner as Block);
    const owner = inner || head.length === 2 ? classIn(head) : undefined;
    // CUDA 12.0's headers only announce `__half`.
    if (owner && !inner) add({ ...owner, members: undefined });
    if (inner && owner) {
      add(owner);
      Object.assign(inner, { kind: texts.includes("enum") ? "enum" : "class", owner, head });
      if (inner.kind === "enum")
        Object.assign(inner, {
          extent: undefined,
          scope: /enum,(class|struct)/.test(String(texts)) ? owner.name : around.scope,
        });
      return;
    }
    if (/^(for|if|while)$/.test(texts[0]) && texts[1] === "(") {
      const close = closerOf(head, 1);
      // `for (int i = 0; …` has no block yet, so its counter lasts as long as the block around it.
      for (const name of variablesIn(head.slice(2, close < 0 ? undefined : close)))
        this.#add(name, inner ?? around);
      return;
    }
    const single = aliasIn(head) ?? (around.kind === "code" ? undefined : functionIn(head));
    for (const name of single ? [single] : variablesIn(head)) add(name);
    if (inner) for (const name of parametersIn(head)) this.#add(name, inner);
  }
}

/** The names that C++ declares, in its order. `isNoise` tells the macros that stand among a declaration's words. */
export function readNames(text: string, isNoise: (word: string) => boolean = () => false): CppName[] {
  const reader = new Reader(text);
  let head: Token[] = [];
  const finish = (ending: Token): void => {
    const whole = head.length > MOST_HEAD_TOKENS ? [] : head;
    reader.read(whole, plain(whole, isNoise), ending);
    head = [];
  };
  for (const segment of tokenize(`${text}\n;`, "")) {
    if (segment.directive) reader.define(segment);
    else
      for (const token of segment.tokens) {
        if (/^[;{}]$/.test(token.text)) finish(token);
        else head.push(token);
      }
  }
  return reader.names.filter(({ name }) => name !== "");
}
