import { demangle, type Signature, type TemplateSignature, withConstFirst } from "../../compiler/index.ts";

function squeezed(name: string): string {
  return name.replace(/\s+/g, "").replace(/^::/, "");
}

/** `scale(float*, int)`, which tells overloads apart. */
export function overloadName({ name, parameters }: Signature): string {
  return `${name}(${parameters.map(({ declared }) => declared).join(", ")})`;
}

/** `saxpy(int n, const float* x)`, or `reduce<typename T>(const T* x)`. */
export function prototypeOf(signature: Signature | TemplateSignature): string {
  const template = "templateParameters" in signature ? `<${signature.templateParameters.join(", ")}>` : "";
  const parameters = signature.parameters.map(({ declared, name }) =>
    declared.replace(/(\[.*)?$/, (extents) => ` ${name}${extents}`),
  );
  return `${signature.name}${template}(${parameters.join(", ")})`;
}

/** Those with that name, or failing that, those that have it inside a namespace. */
export function matching<Named>(
  wanted: string,
  candidates: readonly Named[],
  namesOf: (one: Named) => string[],
): Named[] {
  const name = squeezed(wanted);
  const having = (test: (candidate: string) => boolean): Named[] =>
    candidates.filter((one) => namesOf(one).map(squeezed).some(test));
  const exact = having((candidate) => candidate === name);
  return exact.length > 0 ? exact : having((candidate) => candidate.endsWith(`::${name}`));
}

/** Every way to ask for a kernel: by its name, with parameter types as written or as resolved, or by its symbol. */
export function spellingsOf(signature: Signature, withTypes: boolean): string[] {
  const { name, symbol } = signature;
  if (!withTypes) return [name, symbol];
  const resolved = demangle(symbol).parameters ?? [];
  return [overloadName(signature), `${name}(${resolved})`, `${name}(${resolved.map(withConstFirst)})`];
}
