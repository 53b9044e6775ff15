import type { Source, ValueType, Variable } from "../../compiler/index.ts";
import { variableTypes } from "../../compiler/index.ts";
import { CudaError } from "../../driver/index.ts";
import type { ContextResource } from "../../ledger/index.ts";
import { type ObjectCode, session, targetOf } from "../../runtime/index.ts";
import { listed } from "../../support/format.ts";
import { arrayOver, type DeviceArray } from "../memory/array.ts";
import { type DType, type FieldType, type StructDType, typeOf } from "../memory/dtypes.ts";
import { struct } from "../memory/struct.ts";
import { matching } from "./names.ts";

/** A struct as a dtype, if `cuda.struct` would lay it out as the compiler did. */
function structOf(type: ValueType & { kind: "struct" }): StructDType | undefined {
  const fields: Record<string, FieldType> = {};
  for (const { name, type: member, bits } of type.fields) {
    const form = bits ? undefined : formOf(member);
    if (!form) return undefined;
    const length = form.shape.reduce((product, extent) => product * extent, 1);
    fields[name] = form.shape.length === 0 ? form.dtype : [form.dtype, length];
  }
  const dtype = type.fields.length > 0 ? struct(fields) : undefined;
  return dtype?.byteLength === type.bytes &&
    type.fields.every(({ name, offset }) => dtype.offsets[name] === offset)
    ? dtype
    : undefined;
}

function formOf(type: ValueType): { dtype: DType; shape: number[] } | undefined {
  if (type.kind === "scalar") return { dtype: type.dtype, shape: [] };
  if (type.kind === "array") {
    const element = formOf(type.element);
    return element && { dtype: element.dtype, shape: [type.length, ...element.shape] };
  }
  if (type.kind === "opaque") return undefined;
  if (type.kind !== "struct") return { dtype: "uint64", shape: [] };
  const [first] = type.fields;
  if (type.vector && first.type.kind === "scalar")
    return { dtype: first.type.dtype, shape: [type.fields.length] };
  const dtype = structOf(type);
  return dtype && { dtype, shape: [] };
}

/** A module's variables, as arrays. */
export class Variables {
  readonly #code: ObjectCode;
  readonly #source: Source | undefined;
  #types: Record<string, ValueType | undefined> | undefined;

  constructor(code: ObjectCode, source: Source | undefined) {
    this.#code = code;
    this.#source = source;
  }

  array(name: string): DeviceArray {
    const { variables } = this.#code.compilation;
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
    const loaded = this.#code.loadedIn(context);
    const type = this.#typeOf(variable, context);
    const { dtype, shape } = (type?.bytes === variable.bytes && formOf(type)) || {
      dtype: "uint8",
      shape: [variable.bytes],
    };
    const address = loaded.addressOf(variable.symbol);
    return arrayOver(
      loaded,
      address,
      typeOf(dtype),
      shape.length > 0 ? shape : [1],
      variable.name,
      this.#code,
    );
  }

  /** Types cost another compilation, so they wait until a variable is asked for. */
  #typeOf({ symbol }: Variable, { device }: ContextResource): ValueType | undefined {
    if (!this.#source) return undefined;
    const symbols = this.#code.compilation.variables.map((variable) => variable.symbol);
    this.#types ??= variableTypes(this.#source, targetOf(device), symbols);
    return this.#types[symbol];
  }
}
