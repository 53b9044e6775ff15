// Runs a captured launch with checks, in the session's private simulator.
import { buildImage } from "../../compiler/index.ts";
import { CU } from "../../driver/index.ts";
import { type ContextResource, type DeviceFacts, release } from "../../ledger/index.ts";
import {
  allocateCopy,
  BYTE,
  createCudaArray,
  createSurface,
  createTexture,
  Geometry,
  inReplica,
  KernelFault,
  Layout,
  LoadedKernel,
  ObjectCode,
  ParameterBlock,
  Region,
  session,
  sessionOf,
  targetOf,
  transferQuietly,
  writeCudaArray,
} from "../../runtime/index.ts";
import type { CapturedArray, CapturedBuffer, CapturedLaunch, CapturedTexture } from "../capture/model.ts";
import { Relocation } from "../capture/relocation.ts";

function layoutOf({ element, shape, rowBytes, pitch }: CapturedArray): Layout {
  return new Layout(element, shape, { rowBytes, pitch });
}

function regionFor(
  launch: CapturedLaunch,
  index: number,
  code: ObjectCode,
  context: ContextResource,
): Region {
  const { address, bytes, variable, created } = launch.buffers[index];
  const layout = new Layout(BYTE, [bytes.length]);
  const symbol = launch.code.variables.find(({ name }) => name === variable)?.symbol;
  if (symbol !== undefined) {
    const loaded = code.loadedIn(context);
    return new Region(loaded, layout, loaded.addressOf(symbol), { symbol: variable });
  }
  const array = launch.arrays.find(({ buffer }) => buffer === index);
  const contents = array && layoutOf(array);
  const traits = contents?.padded ? (["pitched"] as const) : [];
  const copy = allocateCopy(context, address, { name: array?.name, bytes: bytes.length, contents, traits });
  Object.assign(copy, { createdIn: { ...copy.createdIn, count: created.cell }, createdAt: created.line });
  return new Region(copy, layout, copy.address);
}

function fill(region: Region, bytes: Uint8Array, { unwritten }: CapturedBuffer): void {
  transferQuietly(region, bytes);
  for (const [offset, length] of unwritten)
    region.resource.ledger.driver.analysis?.markUninitialized(region.address + BigInt(offset), length);
}

function handleFor(
  { image, sampling, buffer }: CapturedTexture,
  home: Region,
  relocation: Relocation,
): bigint {
  const { context } = home.resource;
  if ("devPtr" in image) {
    const devPtr = relocation.moved({ buffer, address: image.devPtr });
    return createTexture(context, home.resource, { ...image, devPtr }, sampling ?? {}).handle;
  }
  const memory = createCudaArray(context, image, 0);
  const descriptor = { resType: CU.CU_RESOURCE_TYPE_ARRAY, hArray: memory.handle } as const;
  const made = sampling
    ? createTexture(context, memory, descriptor, sampling)
    : createSurface(context, memory, descriptor);
  writeCudaArray(made, relocation.contents(buffer));
  return made.handle;
}

function launchIn(context: ContextResource, launch: CapturedLaunch): void {
  const { signature, buffers, arrays, grid, block, sharedBytes, cooperative } = launch;
  const code = new ObjectCode(
    launch.code,
    (device) => buildImage(launch.code.ptx, targetOf(device), { defer: true }),
    launch.cell,
  );
  const regions = buffers.map((_, index) => regionFor(launch, index, code, context));
  const relocation = new Relocation(
    launch,
    regions.map(({ address }) => address),
  );
  for (const [index, region] of regions.entries()) fill(region, relocation.contents(index), buffers[index]);
  const args = new ParameterBlock(signature.parameterBytes);
  const view = new DataView(args.bytes.buffer);
  args.bytes.set(relocation.parameters());
  for (const { offset, array, writable } of launch.pointers) {
    const { buffer, address } = arrays[array];
    const region = regions[buffer].slice(layoutOf(arrays[array]), Number(address - buffers[buffer].address));
    const displacement = Number(view.getBigUint64(offset, true) - region.address);
    const { resource } = region;
    const stale = { bounds: { start: Number(resource.address), bytes: 0, owner: resource } };
    Object.assign(
      args.addReference(offset, writable),
      buffers[buffer].released ? stale : { region, resource, displacement },
    );
  }
  for (const offset of launch.hostPointers)
    args.addReference(offset, true).bounds = {
      start: Number(view.getBigUint64(offset, true)),
      bytes: 0,
      owner: undefined,
    };
  for (const texture of launch.textures) {
    const handle = handleFor(texture, regions[texture.buffer], relocation);
    for (const offset of texture.offsets) view.setBigUint64(offset, handle, true);
  }
  for (const [index, { released }] of buffers.entries()) {
    if (!released) continue;
    release([regions[index].resource], "dispose");
    regions[index].resource.fate = released;
  }
  // Making the copies is not what wrote the arrays.
  sessionOf(context).order.clear();
  const geometry = new Geometry().set({ grid, block, sharedMemBytes: sharedBytes, cooperative });
  new LoadedKernel(code, signature, args, context).launch(context.defaultQueue, geometry, true);
  context.wait();
}

/** What checks find, races and uninitialised reads included. */
export function faultOf(launch: CapturedLaunch, device: DeviceFacts): KernelFault | undefined {
  if (launch.grid.includes(0)) return undefined;
  try {
    inReplica(session, device, "debugged", (context) => launchIn(context, launch));
  } catch (error) {
    if (error instanceof KernelFault) return error;
    throw error;
  }
  return undefined;
}
