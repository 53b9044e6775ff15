import { append } from "../../support/lists.ts";
import { type Declaration, isOnDevice, nameOf, qualifiedName, withMembers } from "./outline.ts";
import type { Token } from "./tokens.ts";

const INTEGER = /^(bool|char|short|int|unsigned|size_t|u?int\d+_t)$/;
const THREAD_WORDS = new Set(["threadIdx", "blockIdx", "__syncthreads", "__shared__"]);

/** A word that only device code can use, in a function that is not marked as such. */
export function deviceWordIn({ body = [], trailer }: Declaration): string | undefined {
  // A host function may hold a device lambda, or name its own variables so.
  if (trailer || body.some(({ text }) => text === "<<<" || text === "__device__")) return undefined;
  const uses = new Set<string>();
  const declared = new Set<string>();
  for (const [index, { text }] of body.entries()) {
    if (!THREAD_WORDS.has(text)) continue;
    (/^(dim3|int|uint3|unsigned|size_t)$/.test(body[index - 1]?.text) ? declared : uses).add(text);
  }
  return [...uses].find((word) => !declared.has(word));
}

function lastName(declaration: Declaration): string {
  return (nameOf(declaration) ?? "").replace(/^.*::\s*/, "");
}

/** `const char* name` is not constant; `const char* const name` is. */
export function isConstant({ head, specifiers }: Declaration): boolean {
  const texts = head.map(({ text }) => text);
  const bracket = texts.indexOf("[");
  const type = bracket < 0 ? texts : texts.slice(0, bracket);
  return specifiers.has("constexpr") || type.lastIndexOf("const") > type.lastIndexOf("*");
}

function isDefaulted({ initializer }: Declaration): boolean {
  return /^(default|delete)$/.test(initializer?.[1]?.text ?? "");
}

function isWorkingDefaultConstructor({ declarator, scope, isMember, body, tokens }: Declaration): boolean {
  const isDefault = isMember && declarator?.name === scope.at(-1) && declarator?.parameters.length === 0;
  return isDefault && (body?.length !== 0 || tokens.some(({ text }) => text === ":"));
}

/** Decides which of a source's declarations NVRTC does not get. */
export class HostCode {
  readonly all: Declaration[];
  readonly setAside = new Set<Declaration>();
  /** Constant expressions may call these, so they are made device functions instead. */
  readonly #promoted = new Set<Declaration>();
  /** Constants that other constants are computed from. */
  readonly #folded = new Set<Declaration>();
  /** The variables of `struct S { … } variable;`, whose type stays. */
  readonly #trailers = new Set<Declaration>();
  readonly #top: Declaration[];

  constructor(declarations: Declaration[], defaultDevice: boolean) {
    this.#top = declarations;
    this.all = withMembers(declarations);
    // A definition takes its execution space from an earlier declaration.
    const announced = new Set(this.all.filter((one) => isOnDevice(one) && !one.body).map(lastName));
    for (const declaration of this.all.filter((one) => !isOnDevice(one))) {
      const { declarator, specifiers, isMember } = declaration;
      if (defaultDevice && !specifiers.has("__host__") && declarator?.name !== "main") continue;
      if (declarator?.kind === "function") {
        if (!announced.has(lastName(declaration))) this.#sortFunction(declaration);
      } else if (!isConstant(declaration) && (!isMember || specifiers.has("static"))) {
        if (declarator) this.setAside.add(declaration);
        else if (hasVariables(declaration)) this.#trailers.add(declaration);
      }
    }
  }

  #sortFunction(declaration: Declaration): void {
    const { declarator, specifiers, isMember } = declaration;
    const isStrayCall = !declarator?.type && !isMember && !/::|^main$/.test(declarator?.name ?? "");
    if (isStrayCall || isDefaulted(declaration) || deviceWordIn(declaration)) return;
    if (specifiers.has("constexpr") || specifiers.has("consteval")) this.#promoted.add(declaration);
    else this.setAside.add(declaration);
  }

  /**
   * nvcc computes with a `const float` as with a `constexpr` one, and NVRTC does not. This makes `constexpr` the
   * constants that these declarations name, and those that they name in turn. False if there are no new ones.
   */
  foldConstantsIn(declarations: Declaration[]): boolean {
    const before = this.#folded.size;
    const constants = new Map<string, Declaration[]>();
    for (const one of this.all.filter(mayBeFolded))
      for (const name of [lastName(one), ...furtherNames(one).map(({ text }) => text)])
        append(constants, name, one);
    const users = new Set(declarations);
    for (const user of users) {
      const own = new Set([
        user.tokens.find(({ text }) => text === user.declarator?.name),
        ...furtherNames(user),
      ]);
      for (const { text } of user.tokens.filter((token) => !own.has(token))) {
        for (const constant of constants.get(text) ?? []) {
          users.add(constant);
          if (!constant.head.some((token) => INTEGER.test(token.text))) this.#folded.add(constant);
        }
        constants.delete(text);
      }
    }
    return this.#folded.size > before;
  }

  /** The runs of tokens to leave out. */
  omitted(): Token[][] {
    return [
      ...[...this.setAside].map(({ tokens }) => tokens),
      ...[...this.#trailers].map(({ trailer = [] }) => trailer),
    ];
  }

  /** What stands in the place of single tokens. */
  replacements(): Map<Token, string> {
    const replacements = new Map<Token, string>();
    for (const declaration of this.#outsideHostTypes()) {
      const { tokens, head } = declaration;
      if (this.setAside.has(declaration)) {
        // Were it just gone, device code could make such an object, uninitialised, with no word said.
        if (isWorkingDefaultConstructor(declaration))
          replacements.set(head[0], `${head[0].text}() = delete;`);
      } else if (this.#promoted.has(declaration)) {
        const keyword = tokens.find(({ text }) => text === "constexpr" || text === "consteval") as Token;
        replacements.set(keyword, `__host__ __device__ ${keyword.text}`);
      } else if (this.#folded.has(declaration)) {
        replacements.set(head.find(({ text }) => text === "const") as Token, "constexpr const");
      }
    }
    return replacements;
  }

  /** The names of what is left out, in the source's order, a class standing for its members. */
  names(): string[] {
    const names = this.#outsideHostTypes().flatMap((declaration) => {
      const { head, trailer = [] } = declaration;
      if (this.#trailers.has(declaration)) return trailer.find(({ kind }) => kind === "word")?.text ?? [];
      const hasName = !/^(using|template|static_assert)$/.test(head[0]?.text);
      return hasName && this.setAside.has(declaration) ? qualifiedName(declaration) : [];
    });
    return [...new Set(names)];
  }

  #outsideHostTypes(): Declaration[] {
    const inside = new Set(withMembers([...this.setAside].flatMap(({ members }) => members)));
    return this.all.filter((declaration) => !inside.has(declaration));
  }

  /**
   * The declarations that device code cannot do without: those marked for the device, and whatever they
   * name. Any other may be a host type or constant, which only the compiler can tell.
   */
  needed(): Set<Declaration> {
    const kept = this.all.filter((declaration) => !this.setAside.has(declaration));
    const byName = new Map<string, Declaration[]>();
    for (const one of kept) for (const name of namesIntroducedBy(one)) append(byName, name, one);
    const omitted = new Set([...this.#trailers].flatMap(({ trailer = [] }) => trailer));
    const needed = new Set(this.#top.filter(isOnDevice));
    for (const declaration of needed) {
      for (const member of declaration.members) if (isOnDevice(member) || isField(member)) needed.add(member);
      const inMembers = new Set(declaration.members.flatMap(({ tokens }) => tokens));
      for (const token of declaration.tokens) {
        if (omitted.has(token) || inMembers.has(token)) continue;
        for (const named of byName.get(token.text) ?? []) if (!isField(named)) needed.add(named);
        byName.delete(token.text);
      }
    }
    return needed;
  }
}

/** The `B` of `const float A = 1, B = 2;`. */
function furtherNames({ tokens, declarator }: Declaration): Token[] {
  if (declarator?.kind !== "variable") return [];
  return tokens.filter(
    ({ kind }, index) =>
      kind === "word" && tokens[index - 1]?.text === "," && /^[={]$/.test(tokens[index + 1]?.text),
  );
}

function mayBeFolded(declaration: Declaration): boolean {
  const { declarator, initializer, specifiers, isMember } = declaration;
  const isPlain =
    !specifiers.has("constexpr") && !isOnDevice(declaration) && (!isMember || specifiers.has("static"));
  return isPlain && declarator?.kind === "variable" && initializer !== undefined && isConstant(declaration);
}

/** Whatever may take room in its class. */
function isField({ isMember, specifiers, declarator, head }: Declaration): boolean {
  const isOther = declarator?.kind === "function" || /^(using|typedef|static_assert)$/.test(head[0]?.text);
  return isMember && !isOther && !specifiers.has("static") && !specifiers.has("friend");
}

function hasVariables({ trailer = [], head }: Declaration): boolean {
  const isPlain = trailer.every(({ text }) => !text.startsWith("__") && text !== "const");
  // Two words in a row are the next declaration, after a forgotten semicolon.
  const runsOn = trailer[0]?.kind === "word" && trailer[1]?.kind === "word";
  return trailer.length > 0 && isPlain && !runsOn && !head.some(({ text }) => text === "typedef");
}

function namesIntroducedBy(declaration: Declaration): string[] {
  const { trailer, body = [], head } = declaration;
  if (/^(template|static_assert)$/.test(head[0]?.text) || head[1]?.text === "namespace") return [];
  const enumerators = trailer && head.some(({ text }) => text === "enum") ? body : [];
  const others = [...(trailer ?? []), ...enumerators].filter(({ kind }) => kind === "word");
  return [lastName(declaration), ...others.map(({ text }) => text)];
}
