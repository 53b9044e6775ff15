// Says why `with` cannot set a name.
import type { Tunables } from "../../compiler/index.ts";
import type { ObjectCode } from "../../runtime/index.ts";
import { listed } from "../../support/format.ts";
import { didYouMean, nearest, withAdvice } from "../../support/spelling.ts";
import { templateParameterNames } from "./template-arguments.ts";
import { tunablesIn } from "./variants.ts";

/** The names that `with` can set in a kernel's source. */
export function macroNames(code: ObjectCode): string[] {
  return tunablesIn(code)?.all.map(({ name }) => name) ?? [];
}

function whatItIs(name: string, { compilation }: ObjectCode, { others }: Tunables): string | undefined {
  const { kernels, templates, variables } = compilation;
  const template = templates.find((one) => templateParameterNames(one).includes(name));
  if (template)
    return `\`${name}\` is a template parameter of ${template.name}\n  Give it to ${template.name}.specialize(…). That kernel's with() can change it.`;
  const kernel = [...kernels, ...templates].find(({ parameters }) =>
    parameters.some((one) => one.name === name),
  );
  if (kernel)
    return `\`${name}\` is a parameter of ${kernel.name}, not a macro\n  Pass its value to launch().`;
  if (variables.some((one) => one.name === name))
    return `\`${name}\` is a variable on the device, not a macro\n  Set it through module.global("${name}").`;
  if (!others.includes(name)) return undefined;
  return `\`${name}\` is neither a macro nor a constant that the source gives a fixed value\n  Define it as \`#define ${name} …\`, \`constexpr int ${name} = …;\` or \`using ${name} = …;\`.`;
}

/** `more` has further names that would do. */
export function unknownMacro(name: string, code: ObjectCode, more: string[] = []): TypeError {
  const tunables = tunablesIn(code);
  if (!tunables) {
    return new TypeError(
      `${code.name} came from PTX or a cubin, so it has no source in which to set \`${name}\`\n  Compile its source, with %%cuda or cuda.compile.`,
    );
  }
  const known = [...more, ...macroNames(code).filter((one) => !one.startsWith("_"))];
  const guess = didYouMean(nearest(name, known));
  const explanation = whatItIs(name, code.lineage[0], tunables);
  if (explanation) return new TypeError(withAdvice(explanation, guess));
  const choices = known.length > 0 ? `It has ${listed(known)}.` : "It has no macros or constants.";
  return new TypeError(withAdvice(`The source never mentions \`${name}\``, guess ?? choices));
}
