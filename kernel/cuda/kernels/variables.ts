import { type Source, type ValueType, variableTypes } from "../../compiler/index.ts";
import { CudaError } from "../../driver/index.ts";
import { type ObjectCode, Region, session, targetOf } from "../../runtime/index.ts";
import { listed } from "../../support/format.ts";
import { countOf } from "../../support/shapes.ts";
import { contextOf } from "../lifetimes/handle.ts";
import { DeviceArray } from "../memory/array.ts";
import type { FieldType, StructDType } from "../memory/dtypes.ts";
import { layoutOf } from "../memory/shape.ts";
import { struct } from "../memory/struct.ts";
import { formOf } from "./definitions.ts";
import { matching } from "./names.ts";

/** A struct as a dtype, if `cuda.struct` would lay it out as the compiler did. */
function structOf(type: ValueType & { kind: "struct" }): StructDType | undefined {
  const fields: Record<string, FieldType> = {};
  for (const { name, type: member, bits } of type.fields) {
    const form = bits ? undefined : formOf(member, structOf);
    if (!form) return undefined;
    const length = countOf(form.shape);
    fields[name] = form.shape.length === 0 ? form.dtype : [form.dtype, length];
  }
  const dtype = type.fields.length > 0 ? struct(fields) : undefined;
  return dtype?.byteLength === type.bytes &&
    type.fields.every(({ name, offset }) => dtype.offsets[name] === offset)
    ? dtype
    : undefined;
}

/** Types cost another compilation, so they wait until a variable is asked for. */
const typesByModule = new WeakMap<ObjectCode, Record<string, ValueType | undefined>>();

/** A module's variable, as an array. Without a `source` it is bytes. */
export function variableArray(code: ObjectCode, source: Source | undefined, name: string): DeviceArray {
  const { variables } = code.compilation;
  const found = matching(name, variables, (variable) => [variable.name, variable.symbol]);
  if (found.length !== 1) {
    const names = listed((found.length > 0 ? found : variables).map((variable) => variable.name));
    const problem = found.length > 0 ? `has ${found.length} variables named` : "has no variable";
    const known = names ? `It has ${names}.` : "It has no __device__ or __constant__ variable.";
    throw new CudaError(
      "CUDA_ERROR_NOT_FOUND",
      "cuModuleGetGlobal",
      `The module ${problem} \`${name}\`\n  ${known}`,
    );
  }
  const [variable] = found;
  const context = session.context();
  const loaded = code.loadedIn(context);
  const symbols = variables.map(({ symbol }) => symbol);
  if (source && !typesByModule.has(code))
    typesByModule.set(code, variableTypes(source, targetOf(context.device), symbols));
  const type = typesByModule.get(code)?.[variable.symbol];
  const { dtype, shape } = (type?.bytes === variable.bytes && formOf(type, structOf)) || {
    dtype: "uint8",
    shape: [variable.bytes],
  };
  const address = loaded.addressOf(variable.symbol);
  const layout = layoutOf(dtype, shape.length > 0 ? shape : [1]);
  const region = new Region(loaded, layout, address, { symbol: variable.name });
  // The array keeps its module and its context from being collected.
  return new DeviceArray(region, [code, contextOf(loaded.context)]);
}
