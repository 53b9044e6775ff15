// Jupyter's debugger knows a cell by a path that both sides compute from its text. No such file is written.

export const CELL_HASH = { method: "Murmur2", seed: 0xc70f6907, suffix: ".ts" };

const MULTIPLIER = 0x5bd1e995;

function murmur2(bytes: Buffer, seed: number): number {
  const tail = bytes.length % 4;
  let hash = seed ^ bytes.length;
  for (let at = 0; at < bytes.length - tail; at += 4) {
    const word = Math.imul(bytes.readInt32LE(at), MULTIPLIER);
    hash = Math.imul(hash, MULTIPLIER) ^ Math.imul(word ^ (word >>> 24), MULTIPLIER);
  }
  if (tail > 0) hash = Math.imul(hash ^ bytes.readUIntLE(bytes.length - tail, tail), MULTIPLIER);
  hash = Math.imul(hash ^ (hash >>> 13), MULTIPLIER);
  return (hash ^ (hash >>> 15)) >>> 0;
}

export function cellPath(prefix: string, code: string): string {
  return `${prefix}${murmur2(Buffer.from(code), CELL_HASH.seed)}${CELL_HASH.suffix}`;
}
