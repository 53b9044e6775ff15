// A string in PTX has only ASCII. Other bytes, the quote and the backslash are escapes.

export function unescapeString(spelling: string): string {
  const bytes = Buffer.from(spelling)
    .toString("latin1")
    .replace(
      /\\(?:([0-7]{3})|([\\"]))/g,
      (_, octal, plain) => plain ?? String.fromCharCode(Number.parseInt(octal, 8)),
    );
  return Buffer.from(bytes, "latin1").toString();
}

export function escapeString(text: string): string {
  const octal = (byte: string): string => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return Buffer.from(text)
    .toString("latin1")
    .replace(/[^ !#-[\]-~]/g, octal);
}
