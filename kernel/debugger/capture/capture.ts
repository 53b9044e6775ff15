import type { Signature } from "../../compiler/index.ts";
import { CU, CudaError } from "../../driver/index.ts";
import { type ContextResource, nameOf, type Resource } from "../../ledger/index.ts";
import { isCompilersOwn } from "../../ptx/index.ts";
import {
  type Geometry,
  Monitor,
  type ObjectCode,
  type ParameterBlock,
  Region,
  unwrittenIn,
} from "../../runtime/index.ts";
import { requireRoom } from "../../simulator/index.ts";
import { debugBuildOf, optimizedBuildOf } from "./debug-build.ts";
import type { CapturedArray, CapturedBuffer, CapturedLaunch, CapturedTexture, DebugBuild } from "./model.ts";
import { RangeIndex } from "./range-index.ts";
import { mayHoldPointers, merged, Reach, type Reached, wholeArray } from "./reach.ts";
import { captureTexels, texturesFor } from "./textures.ts";
import { LaunchTypes, layoutOfVariable, plainType } from "./types.ts";

export interface Launching {
  context: ContextResource;
  code: ObjectCode;
  signature: Signature;
  geometry: Geometry;
  /** Bare pointers are taken to lead to whole allocations. */
  args: ParameterBlock;
  /** By default the code's source is compiled again with `-G`, if it has one. */
  debug?: DebugBuild;
}

/** One that starts with addresses, such as a table of functions, is right only as its own module set it. */
function variablesOf({ context, code }: Launching, types: LaunchTypes): Reached[] {
  return code.compilation.variables
    .filter(({ holdsAddresses, symbol, bytes }) => !holdsAddresses && !isCompilersOwn(symbol) && bytes > 0)
    .flatMap(({ name, bytes }) =>
      code.lineage
        .flatMap((owner) => owner.compilation.variables.map((variable) => ({ owner, ...variable })))
        .filter((variable) => variable.name === name && variable.bytes === bytes)
        .slice(0, 1),
    )
    .map(({ owner, name, symbol, bytes }) => {
      const loaded = owner.loadedIn(context);
      const element = types.variable(name, bytes);
      const layout = layoutOfVariable(element, bytes);
      return { region: new Region(loaded, layout, loaded.addressOf(symbol), { symbol: name }), element };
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
    released: resource.fate,
  };
}

function arrayOf({ region, parameter }: Reached, buffer: number): CapturedArray {
  const { resource, symbol, address, layout } = region;
  const { type, shape, rowBytes, pitch } = layout;
  // A subarray counts from its own start, so under its allocation's name it would point to the wrong elements.
  const own = region.offset > 0 ? parameter : undefined;
  const name = own ?? symbol ?? nameOf(resource) ?? parameter ?? `array #${resource.id}`;
  return { name, parameter, buffer, address, element: plainType(type), shape: [...shape], rowBytes, pitch };
}

/** Two parts of one array would have the same name, so those go by the kernel's names for them. Others get their ids. */
function renameNamesakes(arrays: CapturedArray[], buffers: CapturedBuffer[]): void {
  const given = arrays.filter(({ parameter }) => parameter !== undefined);
  const namesakes = given.filter((array) =>
    arrays.some(({ name, address }) => name === array.name && address !== array.address),
  );
  for (const array of namesakes) array.name = array.parameter as string;
  const owners = new Map<string, number>();
  for (const array of arrays) {
    if ((owners.get(array.name) ?? array.buffer) !== array.buffer)
      array.name += ` #${buffers[array.buffer].resource}`;
    owners.set(array.name, array.buffer);
  }
}

/** Only checked launches note where their blocks lie. */
function reachesHeap(
  context: ContextResource,
  holders: Pick<CapturedBuffer, "bytes" | "address">[],
): boolean {
  const facts = Monitor.peek(context)?.heap.facts();
  if (!facts || facts.highest < facts.lowest) return false;
  const heap = new RangeIndex([facts], ({ lowest, highest }) => [lowest, Number(highest - lowest)]);
  let found = false;
  for (const { bytes, address } of holders)
    heap.forEachPointer(bytes, address, () => {
      found = true;
    });
  return found;
}

/** Copies a launch that is about to be queued, once the device has finished its work. It reports none of that work's faults. */
export function captureLaunch(launching: Launching): CapturedLaunch {
  const { context, code, signature, geometry, args } = launching;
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
  const debug = launching.debug ?? debugBuildOf(code, signature, device);
  const optimized = optimizedBuildOf(code, device);
  ledger.idleDevice(device);
  const types = new LaunchTypes(signature, debug);
  const reach = new Reach(ledger, types, variablesOf(launching, types), args);
  const images = texturesFor(context, optimized.ptx);
  for (const [, { memory, image }] of images) if ("devPtr" in image) reach.add(wholeArray(memory)[0]);

  const spans = merged(reach.arrays.map(({ region }) => region));
  requireRoom(spans.map(({ layout }) => layout.extent));
  const buffers = spans.map((span) => bufferOf(span, reach.bytesOf(span)));
  const index = new RangeIndex(buffers.keys(), (at) => [buffers[at].address, buffers[at].bytes.length]);
  const bufferAt = (address: bigint): number => index.find(Number(address)) as number;
  const arrays = reach.arrays.map((each) => arrayOf(each, bufferAt(each.region.address)));
  renameNamesakes(arrays, buffers);
  const holders = reach.arrays.filter(({ region }) => mayHoldPointers(region.layout));
  const holding = new Set(holders.map(({ region }) => buffers[bufferAt(region.address)]));
  for (const { bytes, address, pointers } of holding)
    index.forEachPointer(bytes, address, (offset) => pointers.push(offset));

  const cudaArrays = new Map<Resource, number>();
  const textures = images.map(([resource, facts]): CapturedTexture => {
    const { memory, image, sampling } = facts;
    const offsets = args.references.filter((each) => each.resource === resource).map(({ offset }) => offset);
    if (!("devPtr" in image) && !cudaArrays.has(memory)) {
      const parameter = offsets.length > 0 ? types.parameterAt(offsets[0])?.path : undefined;
      const [texels, array] = captureTexels(resource, facts, buffers.length, parameter);
      cudaArrays.set(memory, buffers.push(texels) - 1);
      arrays.push(array);
    }
    return {
      handle: resource.handle,
      offsets,
      buffer: "devPtr" in image ? bufferAt(image.devPtr) : (cudaArrays.get(memory) as number),
      image,
      sampling,
    };
  });

  return {
    signature,
    code: optimized,
    debug,
    cell: code.cell,
    grid: geometry.grid.toList(),
    block: geometry.block.toList(),
    sharedBytes: geometry.sharedBytes,
    cooperative: geometry.cooperative,
    multiprocessors: device.attribute("MULTIPROCESSOR_COUNT"),
    heapBytes: ledger.call(context.bookkeeping, "cuCtxGetLimit", CU.CU_LIMIT_MALLOC_HEAP_SIZE),
    parameters: new Uint8Array(args.bytes.subarray(0, signature.parameterBytes)),
    pointers: reach.pointers,
    hostPointers: args.references
      .filter(({ region, bounds }) => !region && bounds?.bytes === 0 && !bounds.owner)
      .map(({ offset }) => offset),
    reachesHeap: reachesHeap(context, [{ bytes: args.bytes, address: 0n }, ...holding]),
    buffers,
    arrays,
    textures,
  };
}
