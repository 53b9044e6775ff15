// The runner's part of %recover: what the old process packs, and the new one unpacks.
import * as cuda from "../../cuda/index.ts";
import { structTypes } from "../../cuda/memory/dtypes.ts";
import { messageOf } from "../../support/format.ts";
import {
  allVariables,
  headerRecipes,
  type Recipe,
  setVariable,
  type Variable,
  valueAt,
} from "../cells/variables.ts";
import type { Manifest, Origin } from "../messages.ts";
import { readPlain, survey, writePlain } from "./plain-data.ts";

/** A value as plain data. */
type Parcel =
  | { form: "data"; value: unknown }
  /** `via` is the key of a variable that its `%%cuda` cell defines. */
  | { form: "kernel"; via: string; name: string }
  | { form: "module"; via: string }
  | { form: "struct"; fields: [name: string, type: Parcel, length?: number][] }
  | { form: "pinned"; dtype: Parcel; shape: readonly number[]; mapped: boolean; data: ArrayBufferView };

interface Luggage {
  items: (Origin & { key: string; parcel: Parcel })[];
  folder: string;
  env: NodeJS.ProcessEnv;
}

/** Two variables that hold one object must still do so afterwards. */
function once<From, To>(convert: (from: From) => To): (from: From) => To {
  const known = new Map<From, To>();
  return (from) => {
    if (Object(from) !== from) return convert(from);
    if (!known.has(from)) known.set(from, convert(from));
    return known.get(from) as To;
  };
}

function moduleOf(value: unknown): cuda.Module | undefined {
  if (value instanceof cuda.Kernel || value instanceof cuda.KernelTemplate) return value.module;
  return value instanceof cuda.Module ? value : undefined;
}

/** A kernel or a module that can be had again from what a `%%cuda` cell defines, such as a specialization. */
function wrapCode(value: unknown, compiled: Map<unknown, string>): Parcel | undefined {
  const module = moduleOf(value);
  const via = module && compiled.get(module);
  if (!module || via === undefined) return undefined;
  if (!(value instanceof cuda.Kernel)) return value === module ? { form: "module", via } : undefined;
  const { name, symbol } = value.signature;
  return { form: "kernel", via, name: name.endsWith(">") ? name : symbol };
}

function wrapper(compiled: Map<unknown, string>): (value: unknown) => Parcel {
  const wrap = once((value: unknown): Parcel => {
    const members = structTypes.get(value as cuda.StructDType)?.members;
    if (members)
      return {
        form: "struct",
        fields: members.map(({ name, type, length }) => [name, wrap(type.dtype), length]),
      };
    if (value instanceof cuda.PinnedArray && !value.disposed) {
      const { dtype, shape, mapped, data } = value;
      return { form: "pinned", dtype: wrap(dtype), shape, mapped, data };
    }
    return wrapCode(value, compiled) ?? { form: "data", value };
  });
  return wrap;
}

function unwrapper(): (parcel: Parcel) => unknown {
  const unwrap = once((parcel: Parcel): unknown => {
    if (parcel.form === "data") return parcel.value;
    if (parcel.form === "module" || parcel.form === "kernel") {
      const module = moduleOf(valueAt(parcel.via));
      if (!module) throw new Error("its %%cuda cell did not compile");
      return parcel.form === "kernel" ? module.kernel(parcel.name) : module;
    }
    if (parcel.form === "pinned") {
      const { dtype, shape, mapped, data } = parcel;
      const array = cuda.pinned(unwrap(dtype) as cuda.DType, shape, { mapped });
      (array.data as Uint8Array).set(data as Uint8Array);
      return array;
    }
    const fields = parcel.fields.map(([name, type, length]) => [
      name,
      length ? [unwrap(type), length] : unwrap(type),
    ]);
    return cuda.struct(Object.fromEntries(fields));
  });
  return unwrap;
}

/** Where the manifest lists each form. */
const LISTS = {
  data: "data",
  struct: "data",
  pinned: "pinned",
  kernel: "kernels",
  module: "kernels",
} as const;

function emptyManifest(): Manifest {
  return { data: [], pinned: [], kernels: [], definitions: [], lost: [] };
}

function hasRecipe(variable: Variable): variable is Variable & { recipe: Recipe } {
  return variable.recipe !== undefined && Object.is(valueAt(variable.key), variable.made);
}

export function pack(file: string): Manifest {
  const manifest = emptyManifest();
  const luggage: Luggage = { items: [], folder: process.cwd(), env: { ...process.env } };
  const recipes = new Map<Recipe, string[]>(headerRecipes().map((recipe) => [recipe, []]));
  const variables = allVariables();
  const compiled = new Map<unknown, string>();
  for (const { name, key, recipe, made } of variables.filter(hasRecipe)) {
    recipes.set(recipe, [...(recipes.get(recipe) ?? []), name]);
    if (recipe.language === "cuda") compiled.set(moduleOf(made), key);
  }
  const wrap = wrapper(compiled);
  for (const { name, key, cell } of variables.filter((variable) => !hasRecipe(variable))) {
    const value = valueAt(key);
    const parcel = wrap(value);
    const why = survey(parcel.form === "data" ? value : parcel);
    if (typeof why === "string") {
      manifest.lost.push({ name, cell, why });
      continue;
    }
    luggage.items.push({ name, key, cell, parcel });
    manifest.data.push({ name, cell });
  }
  writePlain(file, luggage);
  const inOrder = [...recipes].sort(([a], [b]) => a.order - b.order);
  manifest.definitions = inOrder.map(([{ cell, source, language }, names]) => ({
    cell,
    source,
    language,
    names,
  }));
  return manifest;
}

export function unpack(file: string): Manifest {
  const manifest = emptyManifest();
  const { items, folder, env } = readPlain(file) as Luggage;
  const unwrap = unwrapper();
  for (const { name, key, cell, parcel } of items) {
    try {
      setVariable({ name, key, cell }, unwrap(parcel));
      manifest[LISTS[parcel.form]].push({ name, cell });
    } catch (error) {
      let why = messageOf(error).split("\n")[0];
      if (parcel.form === "pinned") {
        setVariable({ name, key, cell }, parcel.data);
        why = `now an ordinary typed array, since pinning failed: ${why}`;
      }
      manifest.lost.push({ name, cell, why });
    }
  }
  Object.assign(process.env, env);
  process.chdir(folder);
  return manifest;
}
