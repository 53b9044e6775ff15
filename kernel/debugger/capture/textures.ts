import { type ContextResource, nameOf, type Resource } from "../../ledger/index.ts";
import { readCudaArray, type TextureFacts, textureFacts } from "../../runtime/index.ts";
import { imageAt } from "../../simulator/index.ts";
import type { CapturedArray, CapturedBuffer } from "./model.ts";

const USES_TEXTURES = /^\s*(@\S+\s+)?(tex|tld4|txq|suld|sust|suq)\./m;

/** A handle is a small number that cannot be told from data, so code with texture instructions gets them all. */
export function texturesFor(context: ContextResource, ptx: string): [Resource, TextureFacts][] {
  if (!USES_TEXTURES.test(ptx)) return [];
  return [...context.ledger.live].flatMap((resource): [Resource, TextureFacts][] => {
    const facts = resource.context === context ? textureFacts(resource) : undefined;
    return facts ? [[resource, facts]] : [];
  });
}

/** The texels of a texture over a CUDA array, as the buffer with this number and as an array in it. */
export function captureTexels(
  texture: Resource,
  { memory, image }: TextureFacts,
  buffer: number,
  parameter: string | undefined,
): [CapturedBuffer, CapturedArray] {
  const { id, created } = memory;
  const { format, channels, width, height, depth, pitch } = imageAt(0n, image);
  const axes = [depth, height].slice(depth > 1 ? 0 : height > 1 ? 1 : 2);
  return [
    { address: 0n, bytes: readCudaArray(texture), resource: id, pointers: [], unwritten: [], created },
    {
      name: nameOf(texture) ?? parameter ?? `texture #${texture.id}`,
      parameter,
      buffer,
      address: 0n,
      element: { name: format, bytes: pitch / width / channels },
      shape: [...axes, width, ...(channels > 1 ? [channels] : [])],
      rowBytes: pitch,
      pitch,
    },
  ];
}
