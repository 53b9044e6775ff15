/** By their byte-order marks. Windows editors and PowerShell's `>` write these. */
const UTF_16: Record<string, string> = { "255,254": "utf-16le", "254,255": "utf-16be" };

/** UTF-8, unless a byte-order mark says otherwise. The mark itself is dropped. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(UTF_16[bytes.subarray(0, 2).join()]).decode(bytes);
}

/** The line of an offset, counted from 1. */
export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}
