import { CU } from "../../driver/index.ts";
import { type ContextResource, describe, type Queue, type Resource } from "../../ledger/index.ts";
import {
  allocateDeviceMemory,
  endpointOf,
  fill,
  Layout,
  likelyPitch,
  pieces,
  Region,
  reportFaults,
  session,
  transfer,
} from "../../runtime/index.ts";
import { countOf } from "../../support/shapes.ts";
import { checkOptions, flag, optionalName, show } from "../../support/validate.ts";
import { queueOf } from "../streams/options.ts";
import type { Stream } from "../streams/stream.ts";
import { DeviceArray, regionOf } from "./array.ts";
import { readValues, requireLength } from "./convert.ts";
import {
  type ArrayLayout,
  type ArrayRegion,
  type DType,
  type TypedArray,
  type TypeInfo,
  typeOf,
} from "./dtypes.ts";
import { type Pool, poolOf } from "./pool.ts";
import { RANDOM_OPTIONS, type RandomRange, randomValues } from "./random.ts";
import { noteRandom } from "./repeats.ts";
import { layoutOf, readShape, type Shape } from "./shape.ts";
import { subregion } from "./views.ts";

export interface ArrayOptions {
  /** What errors and pictures call it. In a notebook, the default is the variable that holds it. */
  name?: string;
  /** Pads each row so that it starts well aligned; `.pitch` is the distance between rows. */
  pitched?: boolean;
  /** Unified memory, which the host can use too, through `.data`. */
  managed?: boolean;
  /** Takes the memory from a pool. */
  pool?: Pool;
  /** Sets the contents asynchronously, on this stream. */
  stream?: Stream;
}

export interface ToDeviceOptions<D extends DType = DType> extends ArrayOptions {
  /** By default, that of the nested lists. */
  shape?: Shape;
  /** Converts by value: floats round, and integers must be whole and in range. */
  dtype?: D;
}

export interface RandomOptions extends ArrayOptions, RandomRange {}

const ARRAY_OPTIONS = ["name", "pitched", "managed", "pool", "stream"] as const;
/** The most that `cuMemAllocPitch` can be told of. */
const WIDEST_ACCESS = 16;
const RANDOM_PIECE_BYTES = 64 * 2 ** 20;

/** The context that was named, as in `ctx.zeros`, or undefined for the current one. */
type Home = ContextResource | undefined;

function allocate(
  named: Home,
  layout: ArrayLayout,
  options: ArrayOptions,
  queue: Queue | undefined,
): Resource {
  const name = optionalName(options.name);
  const pitched = flag(options.pitched, "pitched");
  const managed = flag(options.managed, "managed");
  if (managed && (pitched || options.pool !== undefined)) {
    throw new TypeError(`A managed array cannot also be ${pitched ? "pitched" : "from a pool"}`);
  }
  queue?.touch();
  if (options.pool === undefined) {
    const context = named ?? queue?.context ?? session.context();
    const how = managed ? { managed: CU.CU_MEM_ATTACH_GLOBAL } : pitched ? { pitched: WIDEST_ACCESS } : {};
    return allocateDeviceMemory(context, layout, { name, ...how }, "allowed");
  }
  const pool = poolOf(options.pool);
  const { context } = pool;
  if (named && named !== context) {
    throw new TypeError(`${describe(pool)} belongs to ${describe(context)}, not to ${describe(named)}`);
  }
  if (!pitched) return pool.lend(layout, false, name);
  const padding = { rowBytes: layout.rowBytes, pitch: likelyPitch(context, layout.rowBytes) };
  return pool.lend(new Layout(layout.type, layout.shape, padding), true, name);
}

function create<D extends DType>(
  context: Home,
  layout: ArrayLayout,
  options: ArrayOptions,
  initialize?: (region: ArrayRegion, queue: Queue | undefined) => void,
): DeviceArray<D> {
  const queue = options.stream === undefined ? undefined : queueOf(options.stream);
  const resource = allocate(context, layout, options, queue);
  const region = new Region(resource, resource.contents as ArrayLayout, resource.address);
  const array = new DeviceArray<D>(region);
  try {
    initialize?.(region, queue);
  } catch (error) {
    array.dispose();
    throw error;
  }
  return array;
}

export function makeEmpty<D extends DType>(
  context: Home,
  dtype: D,
  shape: Shape,
  options?: ArrayOptions,
): DeviceArray<D> {
  return create(context, layoutOf(dtype, shape), checkOptions(options, "empty", ARRAY_OPTIONS));
}

export function makeZeros<D extends DType>(
  context: Home,
  dtype: D,
  shape: Shape,
  options?: ArrayOptions,
): DeviceArray<D> {
  const layout = layoutOf(dtype, shape);
  return create(context, layout, checkOptions(options, "zeros", ARRAY_OPTIONS), (region, queue) => {
    fill(region, new Uint8Array(layout.type.bytes), queue);
    if (!queue) reportFaults(region.resource);
  });
}

const LIKE = { emptyLike: makeEmpty, zerosLike: makeZeros };

/** An array with the dtype and shape of `model`, in its context unless a stream or a pool says otherwise. */
export function makeLike<D extends DType>(
  call: keyof typeof LIKE,
  model: unknown,
  given?: ArrayOptions,
): DeviceArray<D> {
  const region = regionOf(model);
  if (!region) throw new TypeError(`${call} takes a device or pinned array, but got ${show(model)}`);
  region.touch();
  const options = checkOptions(given, call, ARRAY_OPTIONS);
  const { resource, layout } = region;
  const home = (options.stream ?? options.pool) ? undefined : resource.context;
  return LIKE[call](home, layout.type.dtype as D, layout.shape, options);
}

function uploading(raw: TypedArray): (region: ArrayRegion, queue: Queue | undefined) => void {
  return (region, queue) => {
    const { type, length } = region.layout;
    transfer(region, endpointOf(region.resource.ledger, raw, new Layout(type, [length])), queue);
  };
}

/** One item for each element, to convert by value: in a typed array wherever one can say that. */
function elementsOf(array: DeviceArray, wanted: TypeInfo | undefined): ArrayLike<unknown> {
  const { category } = typeOf(array.dtype);
  const hasParts = category === "complex" || category === "struct" || wanted?.category === "struct";
  return hasParts ? [array.toArray() as unknown].flat(array.shape.length) : array.toHost();
}

export function makeFromValues<D extends DType>(
  context: Home,
  values: unknown,
  given?: ToDeviceOptions<D>,
): DeviceArray<D> {
  const options = checkOptions(given, "toDevice", ["shape", "dtype", ...ARRAY_OPTIONS]);
  const wanted = options.dtype === undefined ? undefined : typeOf(options.dtype);
  const shape = options.shape === undefined ? undefined : readShape(options.shape);
  const source = regionOf(values);
  if (source && (!wanted || wanted === source.layout.type)) {
    const layout = new Layout(source.layout.type, shape ?? source.layout.shape);
    requireLength("values", source.layout.length, layout.shape, layout.type);
    source.touch();
    return create(context, layout, options, (region, queue) => transfer(region, source, queue));
  }
  const host = source
    ? readValues(elementsOf(values as DeviceArray, wanted), "values", wanted, source.layout.length)
    : readValues(values, "values", wanted, shape && countOf(shape));
  const layout = new Layout(host.type, shape ?? source?.layout.shape ?? host.shape);
  requireLength("values", countOf(host.shape), layout.shape, host.type);
  return create(context, layout, options, uploading(host.raw));
}

export function makeRandom<D extends DType>(
  context: Home,
  dtype: D,
  shape: Shape,
  given?: RandomOptions,
): DeviceArray<D> {
  const options = checkOptions(given, "random", [...RANDOM_OPTIONS, ...ARRAY_OPTIONS]);
  const layout = layoutOf(dtype, shape);
  const generate = randomValues(layout.type, options);
  return create(context, layout, options, (region, queue) => {
    if (region.layout.padded) uploading(generate(layout.length))(region, queue);
    else {
      // In parts, so that an array can be larger than the host's memory or a typed array's limit.
      const most = Math.ceil(RANDOM_PIECE_BYTES / layout.type.bytes);
      for (const [first, count] of pieces(layout.length, most)) {
        transfer(subregion(region, first, first + count), generate(count), queue);
      }
    }
    noteRandom(region, options);
  });
}
