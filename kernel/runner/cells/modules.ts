// What `import` means in a cell. Packages and JavaScript files go to Node's loader, as if asked for from
// the notebook's folder. TypeScript files are linked here, and read again when they have been edited.
import { statSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import vm from "node:vm";
import { loadedDebugger } from "../debug/load.ts";
import { loadCuda } from "../device/load.ts";
import { registerScript } from "../errors/stack.ts";
import { ask, whileLoading } from "../interrupts/main-thread.ts";
import { iterate, wait } from "../interrupts/ownership.ts";
import type { CompiledModule } from "../messages.ts";

type Namespace = Record<string, unknown>;
type Importer = (specifier: string, options?: ImportCallOptions) => Promise<Namespace>;

interface LocalModule {
  module: vm.SourceTextModule;
  version: string;
  dependencies: Map<string, LocalModule>;
  evaluation?: Promise<void>;
}

const TYPESCRIPT = /\.m?ts$/;
const OURS = /^warpbook(\/|$)/;
const ENDINGS = ["", ".ts", ".mts", ".js", ".mjs", ".cjs", ".json", "/index.ts", "/index.js"];

/** Imports in cells are resolved as if written in this file, which does not exist. */
const NOTEBOOK = join(process.cwd(), "[cell]");

const importers = new Map<string, Importer>();
const localModules = new Map<string, LocalModule>();
let loads = 0;

export function metaOf(file: string = NOTEBOOK): { url: string; filename: string; dirname: string } {
  return { url: pathToFileURL(file).href, filename: file, dirname: dirname(file) };
}

/** The global `require`. */
export const notebookRequire: NodeJS.Require = new Proxy(createRequire(NOTEBOOK), {
  apply: (require, _this, [specifier]) => (specifier === "warpbook" ? loadCuda().cuda : require(specifier)),
});

/** An interrupt skips the `finally` that would have dropped a half-loaded module from the cache. */
export function forgetHalfLoaded(): void {
  for (const [path, module] of Object.entries(notebookRequire.cache)) {
    if (module?.loaded === false) delete notebookRequire.cache[path];
  }
  for (const [path, { module, evaluation }] of localModules) {
    if (module.status !== "evaluated" || evaluation) localModules.delete(path);
  }
}

function nodeImporter(from: string): Importer {
  const options = { filename: from, importModuleDynamically: vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER };
  const importer =
    importers.get(from) ?? vm.runInThisContext("(name, options) => import(name, options)", options);
  importers.set(from, importer);
  return importer;
}

/** Changes when the file does. Undefined where there is none. */
function versionOf(path: string): string | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() ? `${stats.mtimeMs} ${stats.size}` : undefined;
  } catch {
    return undefined;
  }
}

/** The file that a path stands for, by TypeScript's habits: no extension, or `.js` for `.ts`. */
function localFile(specifier: string, from: string): string | undefined {
  const path = specifier.startsWith("file:") ? fileURLToPath(specifier) : specifier;
  if (!isAbsolute(path) && !/^\.\.?(\/|$)/.test(path)) return undefined;
  const base = resolve(dirname(from), path);
  return [...ENDINGS.map((ending) => base + ending), base.replace(/\.(m?)js$/, ".$1ts")].find(versionOf);
}

/** Node guesses a CommonJS module's names from its text, and misses many. */
function withCommonJsNames(namespace: Namespace): Namespace {
  const exported = namespace.default;
  if (Object(exported) !== exported) return namespace;
  const isCommonJs = Object.values(notebookRequire.cache).some((module) => module?.exports === exported);
  if (!isCommonJs) return namespace;
  const names = exported as Namespace;
  return { ...namespace, ...names, default: names.__esModule && "default" in names ? names.default : names };
}

function withRemedy(error: unknown): unknown {
  if (!(error instanceof Error && "code" in error && error.code === "ERR_MODULE_NOT_FOUND")) return error;
  const [, name] = /^Cannot find package '(.*?)'/.exec(error.message) ?? [];
  const remedy = name ? `. Run \`npm install ${name}\` in ${dirname(NOTEBOOK)}` : "";
  error.message = error.message.replace(` imported from ${NOTEBOOK}`, remedy);
  return error;
}

async function importThroughNode(
  specifier: string,
  from: string,
  options?: ImportCallOptions,
): Promise<Namespace> {
  // Any module may import the library, which must know of cells before it is used.
  if (!isBuiltin(specifier)) loadCuda();
  // Another copy of Warpbook would have a ledger of its own.
  if (OURS.test(specifier)) return whileLoading(() => import(specifier));
  const file = localFile(specifier, from);
  const target = file ? pathToFileURL(file).href : specifier;
  const attributes = options ?? (target.endsWith(".json") ? { with: { type: "json" } } : undefined);
  try {
    return withCommonJsNames(await whileLoading(() => nodeImporter(from)(target, attributes)));
  } catch (error) {
    throw withRemedy(error);
  }
}

function isFresh(path: string, local: LocalModule, seen = new Set<LocalModule>()): boolean {
  if (seen.has(local)) return true;
  seen.add(local);
  const usable = local.module.status !== "errored" && localModules.get(path) === local;
  if (!usable || local.version !== versionOf(path)) return false;
  return [...local.dependencies].every(([other, dependency]) => isFresh(other, dependency, seen));
}

function localModule(path: string): LocalModule {
  const known = localModules.get(path);
  if (known && isFresh(path, known)) return known;
  const version = versionOf(path) ?? "";
  const { code, ...script } = ask<CompiledModule>({ kind: "module", path });
  const identifier = `${path}?${++loads}`;
  registerScript(identifier, { label: relative(dirname(NOTEBOOK), path), path, ...script });
  const module = new vm.SourceTextModule(code, {
    identifier,
    initializeImportMeta: (meta) => void Object.assign(meta, metaOf(path), { $host: { wait, iterate } }),
    importModuleDynamically: async (specifier: string) => asModule(await importModule(specifier, path)),
  } as vm.SourceTextModuleOptions);
  loadedDebugger()?.noteScript();
  const local = { module, version, dependencies: new Map() };
  localModules.set(path, local);
  return local;
}

async function asModule(namespace: Namespace): Promise<vm.Module> {
  const module = new vm.SyntheticModule(Object.keys(namespace), () => {
    for (const [name, value] of Object.entries(namespace)) module.setExport(name, value);
  });
  await module.link(() => module);
  await module.evaluate();
  return module;
}

async function link(specifier: string, { identifier }: vm.Module): Promise<vm.Module> {
  const from = identifier.slice(0, identifier.lastIndexOf("?"));
  const file = localFile(specifier, from);
  if (!file || !TYPESCRIPT.test(file)) return asModule(await importThroughNode(specifier, from));
  const dependency = localModule(file);
  localModules.get(from)?.dependencies.set(file, dependency);
  return dependency.module;
}

async function evaluateLocal({ module }: LocalModule): Promise<void> {
  if (module.status === "unlinked") await module.link(link);
  await module.evaluate();
}

export async function importModule(
  specifier: string,
  from: string = NOTEBOOK,
  options?: ImportCallOptions,
): Promise<Namespace> {
  const file = localFile(specifier, from);
  if (!file || !TYPESCRIPT.test(file)) return importThroughNode(specifier, from, options);
  const local = localModule(file);
  local.evaluation ??= evaluateLocal(local);
  try {
    await local.evaluation;
  } catch (error) {
    localModules.delete(file);
    throw error;
  } finally {
    local.evaluation = undefined;
  }
  return local.module.namespace as Namespace;
}
