// The runner's part of %recover: the checkpoint that the old process saves, and the new one restores.

import { laidOut, structTypes, typeOf } from "../../cuda/index.ts";
import * as cuda from "../../index.ts";
import { session } from "../../runtime/index.ts";
import { messageOf } from "../../support/format.ts";
import {
  allVariables,
  headerRecipes,
  type Recipe,
  setVariable,
  type Variable,
  valueAt,
} from "../cells/variables.ts";
import { moduleOf } from "../magics/cuda/definitions.ts";
import type { Manifest, Origin } from "../messages.ts";
import { reachableObjects, readPlain, writePlain } from "./plain-data.ts";

/** A value as plain data. */
type SavedValue =
  | { form: "data"; value: unknown }
  /** `via` is the key of a variable that its `%%cuda` cell defines. */
  | { form: "kernel"; via: string; name: string }
  | { form: "module"; via: string }
  | { form: "struct"; members: SavedMember[]; bytes: number; alignment: number }
  | { form: "pinned"; dtype: SavedValue; shape: readonly number[]; mapped: boolean; data: ArrayBufferView };

interface SavedMember {
  name: string;
  type: SavedValue;
  offset: number;
  shape?: readonly number[];
  length?: number;
}

interface Checkpoint {
  items: (Origin & { key: string; saved: SavedValue })[];
  folder: string;
  env: NodeJS.ProcessEnv;
  /** The supervisor repeats `%checks`, but does not hear of `cuda.setChecks`. */
  checks: boolean | "strict";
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

/** A kernel or a module that can be had again from what a `%%cuda` cell defines, such as a specialization. */
function encodeCompiled(value: unknown, compiled: Map<unknown, string>): SavedValue | undefined {
  const module = moduleOf(value);
  const via = module && compiled.get(module);
  if (!module || via === undefined) return undefined;
  if (!(value instanceof cuda.Kernel)) return value === module ? { form: "module", via } : undefined;
  const { name, symbol } = value.signature;
  return { form: "kernel", via, name: name.endsWith(">") ? name : symbol };
}

function encoder(compiled: Map<unknown, string>): (value: unknown) => SavedValue {
  const encode = once((value: unknown): SavedValue => {
    const struct = structTypes.get(value as cuda.StructDType);
    if (struct?.members) {
      const members = struct.members.map((member) => ({ ...member, type: encode(member.type.dtype) }));
      return { form: "struct", members, bytes: struct.bytes, alignment: struct.alignment };
    }
    if (value instanceof cuda.PinnedArray && !value.disposed) {
      const { dtype, shape, mapped, data } = value;
      return { form: "pinned", dtype: encode(dtype), shape, mapped, data };
    }
    return encodeCompiled(value, compiled) ?? { form: "data", value };
  });
  return encode;
}

function decoder(): (saved: SavedValue) => unknown {
  const decode = once((saved: SavedValue): unknown => {
    if (saved.form === "data") return saved.value;
    if (saved.form === "module" || saved.form === "kernel") {
      const module = moduleOf(valueAt(saved.via));
      if (!module) throw new Error("its %%cuda cell did not compile");
      return saved.form === "kernel" ? module.kernel(saved.name) : module;
    }
    if (saved.form === "pinned") {
      const { dtype, shape, mapped, data } = saved;
      const array = cuda.pinned(decode(dtype) as cuda.DType, shape, { mapped });
      (array.data as Uint8Array).set(data as Uint8Array);
      return array;
    }
    const members = saved.members.map((member) => ({ ...member, type: typeOf(decode(member.type)) }));
    return laidOut(members, saved.bytes, saved.alignment);
  });
  return decode;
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

export function save(file: string): Manifest {
  const manifest = emptyManifest();
  const checks = session.settings.strict ? "strict" : session.settings.checks;
  const checkpoint: Checkpoint = { items: [], folder: process.cwd(), env: { ...process.env }, checks };
  const recipes = new Map<Recipe, string[]>(headerRecipes.map((recipe) => [recipe, []]));
  const variables = allVariables();
  const compiled = new Map<unknown, string>();
  for (const { name, key, recipe, made } of variables.filter(hasRecipe)) {
    recipes.set(recipe, [...(recipes.get(recipe) ?? []), name]);
    if (recipe.language === "cuda") compiled.set(moduleOf(made), key);
  }
  const encode = encoder(compiled);
  for (const { name, key, cell } of variables.filter((variable) => !hasRecipe(variable))) {
    const value = valueAt(key);
    const saved = encode(value);
    const why = reachableObjects(saved.form === "data" ? value : saved);
    if (typeof why === "string") {
      manifest.lost.push({ name, cell, why });
      continue;
    }
    checkpoint.items.push({ name, key, cell, saved });
    manifest.data.push({ name, cell });
  }
  writePlain(file, checkpoint);
  const inOrder = [...recipes].sort(([a], [b]) => a.order - b.order);
  manifest.definitions = inOrder.map(([{ order, ...recipe }, names]) => ({ ...recipe, names }));
  return manifest;
}

export function restore(file: string): Manifest {
  const manifest = emptyManifest();
  const { items, folder, env, checks } = readPlain(file) as Checkpoint;
  cuda.setChecks(checks);
  const decode = decoder();
  for (const { name, key, cell, saved } of items) {
    try {
      setVariable({ name, key, cell }, decode(saved));
      manifest[LISTS[saved.form]].push({ name, cell });
    } catch (error) {
      let why = messageOf(error).split("\n")[0];
      if (saved.form === "pinned") {
        setVariable({ name, key, cell }, saved.data);
        why = `now an ordinary typed array, since pinning failed: ${why}`;
      }
      manifest.lost.push({ name, cell, why });
    }
  }
  Object.assign(process.env, env);
  process.chdir(folder);
  return manifest;
}
