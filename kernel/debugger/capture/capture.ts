import type { Signature, ValueType } from "../../compiler/index.ts";
import { CU, CudaError } from "../../driver/index.ts";
import { type ContextResource, nameOf, type Resource } from "../../ledger/index.ts";
import {
  type Geometry,
  type ObjectCode,
  type ParameterBlock,
  peek,
  Region,
  readCudaArray,
  type TextureFacts,
  textureFacts,
  unwrittenIn,
} from "../../runtime/index.ts";
import { requireRoom } from "../../simulator/index.ts";
import { debugBuildOf } from "./debug-build.ts";
import type { CapturedArray, CapturedBuffer, CapturedLaunch, CapturedTexture, DebugBuild } from "./model.ts";
import { asBytes, mayHoldPointers, merged, pointeesIn, RangeIndex, wholeArray } from "./reach.ts";
import { leavesOf, plainType, typedBy, variableLayouts } from "./types.ts";

export interface Launching {
  context: ContextResource;
  code: ObjectCode;
  signature: Signature;
  geometry: Geometry;
  /** Bare pointers are taken to lead to whole allocations. */
  args: ParameterBlock | Uint8Array;
  /** By default the code's source is compiled again with `-G`, if it has one. */
  debug?: DebugBuild;
}

interface Reached {
  region: Region;
  parameter?: string;
}

const USES_TEXTURES = /^\s*(@\S+\s+)?(tex|tld4|txq|suld|sust|suq)\./m;

/** The arrays that a launch can reach, with their bytes. */
class Reach {
  readonly arrays: Reached[] = [];
  readonly pointers: CapturedLaunch["pointers"] = [];
  readonly #pointees: RangeIndex<Region>;
  readonly #seen = new Set<Region>();
  readonly #read = new Map<string, Uint8Array>();

  constructor(
    { context, signature }: Launching,
    variables: Region[],
    args: Pick<ParameterBlock, "bytes" | "references">,
  ) {
    const leaves = leavesOf(signature);
    const addArgument = (
      offset: number,
      region: Region,
      type: ValueType | undefined,
      writable: boolean,
    ): void => {
      const typed = region.slice(typedBy(region.layout, type));
      const array = this.arrays.push({ region: typed, parameter: leaves.get(offset)?.path }) - 1;
      this.pointers.push({ offset, array, writable });
    };
    this.#pointees = pointeesIn(context.ledger, variables);
    for (const { offset, region, writable } of args.references) {
      region?.touch();
      if (region?.layout.extent) addArgument(offset, region, leaves.get(offset)?.type, writable);
    }
    this.#pointees.forEachPointer(args.bytes, 0n, (offset, whole) => {
      if (this.pointers.some((known) => known.offset === offset)) return;
      addArgument(offset, whole, leaves.get(offset)?.type, true);
      this.#seen.add(whole);
    });
    for (const region of variables) this.add(region);
    // The list grows as pointers lead to further arrays.
    for (const { region } of this.arrays) {
      if (mayHoldPointers(region.layout))
        this.#pointees.forEachPointer(this.bytesOf(region), region.address, (_, whole) => this.add(whole));
    }
  }

  add(region: Region): void {
    if (!this.#seen.has(region)) this.arrays.push({ region });
    this.#seen.add(region);
  }

  bytesOf(region: Region): Uint8Array {
    const key = `${region.address} ${region.layout.extent}`;
    requireRoom([region.layout.extent]);
    const bytes = this.#read.get(key) ?? peek(asBytes(region));
    this.#read.set(key, bytes);
    return bytes;
  }
}

/** One that starts with addresses, such as a table of functions, is right only as its own module set it. */
function variablesOf({ context, code }: Launching, debug: DebugBuild | undefined): Region[] {
  const layoutOf = variableLayouts(debug);
  return code.compilation.variables
    .filter(({ holdsAddresses, bytes }) => !holdsAddresses && bytes > 0)
    .flatMap(({ name, bytes }) =>
      code.lineage
        .flatMap((owner) => owner.compilation.variables.map((variable) => ({ owner, ...variable })))
        .filter((variable) => variable.name === name && variable.bytes === bytes)
        .slice(0, 1),
    )
    .map(({ owner, name, symbol, bytes }) => {
      const loaded = owner.loadedIn(context);
      return new Region(loaded, layoutOf(name, bytes), loaded.addressOf(symbol), { symbol: name });
    });
}

/** A handle is a small number that cannot be told from data, so a kernel with texture instructions gets them all. */
function texturesFor({ context, code }: Launching): [Resource, TextureFacts][] {
  if (!USES_TEXTURES.test(code.compilation.ptx)) return [];
  return [...context.ledger.live].flatMap((resource): [Resource, TextureFacts][] => {
    const facts = resource.context === context ? textureFacts(resource) : undefined;
    return facts ? [[resource, facts]] : [];
  });
}

function bufferOf(span: Region, bytes: Uint8Array): CapturedBuffer {
  const { resource, address, offset, symbol } = span;
  const unwritten = unwrittenIn(resource, offset, offset + bytes.length);
  return {
    address,
    bytes,
    resource: resource.id,
    variable: symbol,
    pointers: [],
    unwritten: unwritten.map(([start, length]) => [start - offset, length]),
    created: resource.created,
  };
}

function arrayOf({ region, parameter }: Reached, buffer: number): CapturedArray {
  const { resource, symbol, address, layout } = region;
  const { type, shape, rowBytes, pitch } = layout;
  const name = symbol ?? nameOf(resource) ?? parameter ?? `array #${resource.id}`;
  return { name, parameter, buffer, address, element: plainType(type), shape: [...shape], rowBytes, pitch };
}

/** Two parts of one array would have the same name, so those go by the kernel's names for them. */
function renameNamesakes(arrays: CapturedArray[]): void {
  const given = arrays.filter(({ parameter }) => parameter !== undefined);
  const namesakes = given.filter((array) =>
    arrays.some(({ name, address }) => name === array.name && address !== array.address),
  );
  for (const array of namesakes) array.name = array.parameter as string;
}

/** Copies a launch that is about to be queued, once the device has finished its work. It reports none of that work's faults. */
export function captureLaunch(launching: Launching): CapturedLaunch {
  const { context, code, signature, geometry } = launching;
  const { ledger, device } = context;
  const refuse = (why: string): never => {
    throw new CudaError(
      "CUDA_ERROR_NOT_SUPPORTED",
      "cuLaunchKernel",
      `${signature.name} cannot be debugged: ${why}`,
    );
  };
  if (!code.compilation.ptx) refuse("it is a cubin, and the simulator runs only PTX");
  if (geometry.clustered && geometry.cluster.count > 1)
    refuse("the simulator does not run thread block clusters");
  const args =
    launching.args instanceof Uint8Array ? { bytes: launching.args, references: [] } : launching.args;
  const debug = launching.debug ?? debugBuildOf(code, signature, device);
  ledger.idleDevice(device);
  const reach = new Reach(launching, variablesOf(launching, debug), args);
  const images = texturesFor(launching);
  for (const [, { memory, image }] of images) if ("devPtr" in image) reach.add(wholeArray(memory)[0]);

  const spans = merged(reach.arrays.map(({ region }) => region));
  requireRoom(spans.map(({ layout }) => layout.extent));
  const buffers = spans.map((span) => bufferOf(span, reach.bytesOf(span)));
  const index = new RangeIndex(buffers.keys(), (at) => [buffers[at].address, buffers[at].bytes.length]);
  const bufferAt = (address: bigint): number => index.find(Number(address)) as number;
  const arrays = reach.arrays.map((each) => arrayOf(each, bufferAt(each.region.address)));
  renameNamesakes(arrays);
  const holders = reach.arrays.filter(({ region }) => mayHoldPointers(region.layout));
  for (const { bytes, address, pointers } of new Set(
    holders.map(({ region }) => buffers[bufferAt(region.address)]),
  ))
    index.forEachPointer(bytes, address, (offset) => pointers.push(offset));

  const cudaArrays = new Map<Resource, number>();
  const textures = images.map(([resource, facts]): CapturedTexture => {
    const { memory, image, sampling } = facts;
    if (!("devPtr" in image) && !cudaArrays.has(memory)) {
      const { id, created } = memory;
      const texels = {
        address: 0n,
        bytes: readCudaArray(resource),
        resource: id,
        pointers: [],
        unwritten: [],
        created,
      };
      cudaArrays.set(memory, buffers.push(texels) - 1);
    }
    return {
      handle: resource.handle,
      offsets: args.references.filter((each) => each.resource === resource).map(({ offset }) => offset),
      buffer: "devPtr" in image ? bufferAt(image.devPtr) : (cudaArrays.get(memory) as number),
      image,
      sampling,
    };
  });

  return {
    signature,
    code: code.compilation,
    debug,
    cell: code.cell,
    grid: geometry.grid.toList(),
    block: geometry.block.toList(),
    sharedBytes: geometry.sharedBytes,
    cooperative: geometry.cooperative,
    multiprocessors: device.attribute("MULTIPROCESSOR_COUNT"),
    heapBytes: ledger.call(context.bookkeeping, "cuCtxGetLimit", CU.CU_LIMIT_MALLOC_HEAP_SIZE),
    parameters: args.bytes.slice(0, signature.parameterBytes),
    pointers: reach.pointers,
    buffers,
    arrays,
    textures,
  };
}
