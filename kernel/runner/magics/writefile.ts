import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname } from "node:path";
import { replaceFile } from "../../support/files.ts";
import { withFile } from "../../support/user-files.ts";
import { type CellMagic, UsageError, wordsOf } from "./magic.ts";

const APPEND = ["-a", "--append"];

export const writefileMagic: CellMagic = ({ args, body, line, cell }) => {
  const words = wordsOf("%%writefile", args);
  const append = words.some((word) => APPEND.includes(word));
  const [name, ...extra] = words.filter((word) => !APPEND.includes(word));
  if (!name || name.startsWith("-") || extra.length > 0) {
    throw new UsageError(
      "%%writefile takes one file's name, and -a to append, as in %%writefile util.cu. Put a name with spaces in quotes.",
    );
  }
  const path = name.replace(/^~(?=\/)/, homedir);
  const text = body.split("\n").slice(line).join("\n");
  // As in IPython, so that a slip does not empty the file.
  if (text === "") throw new UsageError(`%%writefile has nothing to write, so ${name} is left as it is.`);
  const ended = text.endsWith("\n") ? text : `${text}\n`;
  const action = !existsSync(path) ? "Writing" : append ? "Appending to" : "Overwriting";
  withFile(`write ${name}`, () => {
    mkdirSync(dirname(path), { recursive: true });
    if (append) appendFileSync(path, ended);
    else replaceFile(path, [ended]);
  });
  // A notice, since the word depends on what was there, and `run --check` does not compare notices.
  cell.notice(`${action} ${name}`);
};
