import { type Signature, spell, splitList, type TemplateSignature, tokensOf } from "../../compiler/index.ts";
import type { ObjectCode } from "../../runtime/index.ts";
import type { Values } from "./variants.ts";

/** `T` for `typename T = float`. A pack has none that one value could be given to. */
export function templateParameterNames({ templateParameters }: TemplateSignature): string[] {
  return templateParameters.map((declared) =>
    declared.includes("...") ? "" : (/\w*(?=\s*$)/.exec(declared.replace(/=.*/s, ""))?.[0] ?? ""),
  );
}

/** `reduce<float, 256>` in its parts. */
function split(expression: string): [stem: string, list: string[]] {
  const [, stem, list = ""] = /^([^<]*)(?:<(.*)>)?\s*$/s.exec(expression) ?? ["", expression];
  return [stem.trim(), splitList(tokensOf(list)).map(spell)];
}

/** The template parameters of a kernel, by name. None unless it is a specialization. */
export function templateParametersOf({ name }: Signature, { lineage: [root] }: ObjectCode): string[] {
  const [stem, list] = split(name);
  const namesakes = root.compilation.templates.filter((template) => template.name === stem);
  const template = namesakes.find((one) => one.templateParameters.length === list.length) ?? namesakes[0];
  return template && name.endsWith(">") ? templateParameterNames(template).filter(Boolean) : [];
}

/**
 * The name of a specialization with other arguments. It keeps them as they were asked for, so that macros among them,
 * and defaults that were left out, can change too.
 */
export function withTemplateArguments(signature: Signature, code: ObjectCode, values: Values): string {
  const [stem, resolved] = split(signature.name);
  const [, written] = split(code.origin?.expression ?? signature.name);
  const names = templateParametersOf(signature, code);
  const length = Math.max(written.length, names.findLastIndex((name) => values.has(name)) + 1);
  const list = Array.from(
    { length },
    (_, index) => values.get(names[index]) ?? written[index] ?? resolved[index],
  );
  return `${stem}<${list.join(", ")}>`;
}
