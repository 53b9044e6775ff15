import { statSync } from "node:fs";
import { parsePtx, printPtx } from "../ptx/index.ts";
import { type Limit, requireWithin } from "../support/limits.ts";
import { DiskCache } from "./cache.ts";
import { CompileError } from "./diagnostics.ts";
import { EXPRESSION_FILE } from "./explain.ts";
import { PROBE } from "./headers.ts";
import { codeFingerprint, compilerFor } from "./identity.ts";
import { explainingOldCub } from "./old-cub.ts";
import { optionsOf } from "./options.ts";
import { warmUpCompiler } from "./process/compiler-process.ts";
import { demangleText, splitFunction } from "./signatures/demangle.ts";
import { entriesOf, variablesOf } from "./signatures/entries.ts";
import { kernelsIn, signatureOf, templatesIn } from "./signatures/kernels.ts";
import { Layouts } from "./signatures/layouts.ts";
import { isConstant } from "./source/host-code.ts";
import { areCurrent, type Dependencies } from "./source/includes.ts";
import { isOnDevice, qualifiedName } from "./source/outline.ts";
import { type Tunables, tunablesIn } from "./source/tunables.ts";
import { type Translation, Translator } from "./translate.ts";
import type { Compilation, Source, Target, ValueType } from "./types.ts";

interface Stored<T> {
  dependencies: Dependencies;
  value: T;
}

/** Refused before it is even hashed. The largest libraries in one file have a few MiB. */
const SOURCE_SIZE: Limit = { of: "a source", most: 64 * 2 ** 20, unit: "bytes" };
/** What NVRTC defines unasked. */
const NVRTCS_OWN = /^(__unnamed_|nv::target::)/;

/** A hit loads neither NVRTC nor the C++ grammar. The folder is no part of the key: the headers found in it are. */
function cached<T>(product: unknown, source: Source, target: Target, make: (translator: Translator) => T): T {
  requireWithin(SOURCE_SIZE, Buffer.byteLength(source.text), CompileError.of);
  const compiler = compilerFor(target);
  const { identity, includes } = compiler;
  const toolkit = includes.map((folder) => [folder, statSync(folder, { throwIfNoEntry: false })?.mtimeMs]);
  const options = optionsOf(source);
  const key = [
    product,
    codeFingerprint("compiler"),
    identity,
    toolkit,
    target.capability,
    options,
    source.text,
    source.headers,
    ...(source.overrides ? [source.overrides.files] : []),
  ];
  const cache = new DiskCache();
  const stored = cache.read<Stored<T>>(key);
  if (stored && areCurrent(stored.dependencies, source.folder)) return stored.value;
  const translator = new Translator(source, target);
  const value = explainingOldCub(translator.unit, compiler, () => make(translator));
  cache.write(key, { dependencies: translator.unit.includes.dependencies, value });
  return value;
}

/**
 * For a source whose target is not known yet, since the driver has still to start. If the source is new, the
 * compiler process starts meanwhile.
 */
export function expectCompilation({ text, options, headers }: Source): void {
  if (text.length > SOURCE_SIZE.most) return;
  new DiskCache().remember(["expected", codeFingerprint("compiler"), text, options, headers], () => {
    warmUpCompiler();
    return true;
  });
}

/** Translates, and asks in the same run for the types of the `extern "C"` kernels. */
function translateProbing(
  translator: Translator,
  expressions: string[],
): Translation & { probed: Map<string, string[]> } {
  const probes = kernelsIn(translator.unit)
    .filter(({ externC }) => externC)
    .map((kernel) => [kernel.declarator?.name ?? "", `&${PROBE}<decltype(${qualifiedName(kernel)})>`]);
  try {
    const translation = translator.translate([...expressions, ...probes.map(([, probe]) => probe)]);
    const probed = probes.map(([name, probe]) => {
      const type = demangleText(translation.symbols.get(probe) ?? "").slice(`${PROBE}<`.length, -1);
      return [name, splitFunction(type).parameters ?? []] as const;
    });
    const ptx = translation.ptx.replace(new RegExp(`^\\.global .*${PROBE}.*\\n`, "gm"), "");
    return { ...translation, ptx, probed: new Map(probed) };
  } catch (error) {
    // An overloaded name has no type of its own. Debug information has the answer then.
    const inExpression = error instanceof CompileError && error.diagnostics[0].file === EXPRESSION_FILE;
    if (!inExpression || probes.length === 0) throw error;
    return { ...translator.translate(expressions), probed: new Map() };
  }
}

function compilationOf(translator: Translator, expressions: string[]): Compilation {
  const { unit, headers } = translator;
  const { ptx, symbols, warnings, probed } = translateProbing(translator, expressions);
  let known: Layouts | undefined;
  const layouts = (): Layouts => {
    known ??= new Layouts(translator.translate(expressions, true).ptx);
    return known;
  };
  const module = parsePtx(ptx);
  // NVRTC gives plain constants a place on the device too, but changing them there would change nothing.
  const constants = new Set(
    unit.host.all.filter((one) => one.declarator && !isOnDevice(one) && isConstant(one)).map(qualifiedName),
  );
  const wanted = expressions.map((expression) => symbols.get(expression));
  const entries = entriesOf(module).filter(({ name }) => wanted.length === 0 || wanted.includes(name));
  const others = new Set<unknown>(entriesOf(module).filter((entry) => !entries.includes(entry)));
  return {
    ptx:
      others.size === 0
        ? ptx
        : printPtx({ ...module, items: module.items.filter((item) => !others.has(item)) }),
    kernels: entries.map((entry) => signatureOf(entry, unit, { probed, layouts })),
    templates: templatesIn(unit),
    variables: variablesOf(module).filter(({ name }) => !constants.has(name) && !NVRTCS_OWN.test(name)),
    files: unit.files,
    setAside: [...unit.host.names(), ...headers.omitted],
    warnings,
  };
}

/** Compiles a source, host code set aside. Throws a `CompileError`. */
export function compileSource(source: Source, target: Target): Compilation {
  return cached("program", source, target, (translator) => compilationOf(translator, []));
}

/** Compiles a source with one specialization, such as `reduce<float, 256>`, which is then its only kernel. */
export function compileSpecialization(source: Source, target: Target, expression: string): Compilation {
  return cached(["specialization", expression], source, target, (translator) => {
    try {
      return compilationOf(translator, [expression]);
    } catch (error) {
      if (!(error instanceof CompileError) || error.diagnostics[0].file !== EXPRESSION_FILE) throw error;
      const [{ message, notes }] = error.diagnostics;
      const declared = templatesIn(translator.unit)
        .filter(({ name }) => expression.startsWith(`${name}<`))
        .map(({ name, templateParameters }) => `The template is ${name}<${templateParameters.join(", ")}>.`);
      const isDtype = /^identifier "(b?float|u?int)\d+"/.test(message);
      const spelling = isDtype ? ['Types are spelled as in C++, such as "float" and "unsigned int".'] : [];
      throw CompileError.of(
        `${expression} could not be made: ${message}`,
        ...notes,
        ...declared,
        ...spelling,
      );
    }
  });
}

/** The types of a kernel's parameters, with the structs that they point to. `expressions` has its specialization, if it is one. */
export function parameterTypes(
  source: Source,
  target: Target,
  symbol: string,
  expressions: string[],
): ValueType[] {
  return cached(["parameters", symbol, expressions], source, target, (translator) =>
    new Layouts(translator.translate(expressions, true).ptx).parametersOf(symbol),
  );
}

/** The type of each module variable, by symbol. */
export function variableTypes(
  source: Source,
  target: Target,
  symbols: string[],
): Record<string, ValueType | undefined> {
  return cached(["variables", symbols], source, target, (translator) => {
    const layouts = new Layouts(translator.translate([], true).ptx);
    return Object.fromEntries(symbols.map((symbol) => [symbol, layouts.variable(symbol)]));
  });
}

/** The macros and constants of a source that can be given other values. */
export function tunablesOf(source: Source, target: Target): Tunables {
  return cached("tunables", source, target, ({ unit }) => tunablesIn(unit, optionsOf(source)));
}
