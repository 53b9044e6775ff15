import type { PtxFunction, Statement } from "../../ptx/index.ts";
import type { DeclaredParameter } from "../source/declarator.ts";
import { type Declaration, qualifiedName } from "../source/outline.ts";
import { splitList } from "../source/split.ts";
import { spell } from "../source/tokens.ts";
import type { Unit } from "../source/unit.ts";
import type { Parameter, Signature, TemplateSignature, ValueType } from "../types.ts";
import { typeSpelled } from "./builtin-types.ts";
import { demangle, withConstFirst } from "./demangle.ts";
import { entrySignature } from "./entries.ts";
import type { Layouts } from "./layouts.ts";

const HANDLE = /^(?:const )?cuda(Texture|Surface)Object_t(?: const)?$/;

/** The `__global__` functions that a source defines. */
export function kernelsIn({ host }: Unit): Declaration[] {
  return host.all.filter(
    ({ specifiers, declarator, body }) =>
      specifiers.has("__global__") && declarator?.kind === "function" && body,
  );
}

function namesOf(parameters: DeclaredParameter[], count: number): string[] {
  const pack = parameters.at(-1)?.declared.includes("...") ? parameters.length - 1 : Number.POSITIVE_INFINITY;
  return Array.from({ length: count }, (_, index) =>
    index >= pack
      ? `${parameters[pack].name ?? "pack"}${index - pack}`
      : (parameters[index]?.name ?? `arg${index}`),
  );
}

export function templatesIn(unit: Unit): TemplateSignature[] {
  return kernelsIn(unit)
    .filter(({ templates }) => templates[0]?.length > 0)
    .map((declaration) => ({
      name: qualifiedName(declaration),
      templateParameters: splitList(declaration.templates[0]).map(spell),
      parameters: (declaration.declarator?.parameters ?? []).map(({ name, declared }, index) => ({
        name: name ?? `arg${index}`,
        declared,
      })),
    }));
}

/** The last line that the entry's own code, not inlined, has. */
function lastLineOf(body: Statement[]): number | undefined {
  const last = body.findLast((statement) => statement.kind === "instruction" && statement.location?.line);
  let location = last?.kind === "instruction" ? last.location : undefined;
  while (location?.inlinedAt) location = location.inlinedAt;
  return location?.line;
}

/** Among overloads, the one with the same parameter types as written, or else the one at the entry's line. */
function declarationOf(
  entry: PtxFunction,
  name: string,
  spellings: string[],
  unit: Unit,
): Declaration | undefined {
  const bare = (text: string): string => text.replace(/<.*/, "").replaceAll(" ", "");
  const line = lastLineOf(entry.body ?? []) ?? 0;
  const score = (declaration: Declaration): number => {
    const { tokens, declarator } = declaration;
    const declared = declarator?.parameters.map((parameter) => parameter.declared) ?? [];
    const atLine = unit.lineOf(tokens[0]) <= line && line <= unit.lineOf(tokens[tokens.length - 1]);
    return (
      4 * Number(String(declared) === String(spellings)) +
      2 * Number(atLine) +
      Number(declared.length === spellings.length)
    );
  };
  const candidates = kernelsIn(unit).filter(
    (declaration) =>
      bare(declaration.externC ? (declaration.declarator?.name ?? "") : qualifiedName(declaration)) ===
      bare(name),
  );
  return candidates.length > 1 ? candidates.toSorted((a, b) => score(b) - score(a))[0] : candidates[0];
}

export interface TypeSources {
  /** The parameter types of `extern "C"` kernels, whose symbols do not spell them. */
  probed: Map<string, string[]>;
  /** Costs another compilation, so it is asked only for types that a name does not settle. */
  layouts(): Layouts;
}

/** Names come from the source, offsets from the PTX and types from the compiler. */
export function signatureOf(entry: PtxFunction, unit: Unit, { probed, layouts }: TypeSources): Signature {
  const bare = entrySignature(entry);
  const spellings = demangle(entry.name).parameters ?? probed.get(entry.name) ?? [];
  const declaration = declarationOf(entry, bare.name, spellings.map(withConstFirst), unit);
  const written = declaration?.declarator?.parameters ?? [];
  const names = namesOf(written, bare.parameters.length);
  const isTemplate = Boolean(declaration?.templates.length);

  const typeAt = (index: number): ValueType | undefined => {
    const handle = HANDLE.exec(written[index]?.declared ?? "")?.[1];
    if (handle) return { kind: handle === "Texture" ? "texture" : "surface", bytes: 8 };
    return typeSpelled(spellings[index] ?? "") ?? layouts().parametersOf(entry.name)[index];
  };

  const parameters = bare.parameters.map((slot, index): Parameter => {
    const type = typeAt(index);
    const resolved = spellings[index] && withConstFirst(spellings[index]);
    const preferResolved = isTemplate && !HANDLE.test(written[index]?.declared ?? "");
    return {
      name: names[index],
      declared: (preferResolved && resolved) || written[index]?.declared || resolved || slot.declared,
      type: type?.bytes === slot.type.bytes ? type : slot.type,
      offset: slot.offset,
    };
  });
  return { ...bare, parameters };
}
