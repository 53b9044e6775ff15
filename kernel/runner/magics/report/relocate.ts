import { homedir } from "node:os";
import { dirname, isAbsolute } from "node:path";
import { escapeRegExp } from "../../../support/format.ts";

const isUnder = (path: string, folder: string): boolean => path.startsWith(`${folder}/`);

function commonFolder(paths: string[]): string {
  let folder = dirname(paths[0]);
  while (folder !== "/" && !paths.every((path) => isUnder(path, folder))) folder = dirname(folder);
  return folder;
}

/**
 * Gives a function that rewrites the absolute paths of a program's files, wherever they stand in a text, as
 * relative ones. They then say nothing of this machine, and hold on another.
 */
export function relocator(files: string[], workingFolder: string): (text: string) => string {
  const outside = files.filter((path) => isAbsolute(path) && !isUnder(path, workingFolder));
  const groups = new Map<string, string[]>();
  for (const path of outside) {
    // Files under one top folder keep their places among themselves, for includes such as "../util.h".
    const top = isUnder(path, homedir()) ? "~" : path.split("/")[1];
    groups.set(top, [...(groups.get(top) ?? []), path]);
  }
  const places = new Map(
    [...groups.values()].map((paths, index) => [commonFolder(paths), `external-${index + 1}`]),
  );
  places.set(workingFolder, ".").delete("/");
  if (places.size === 0) return (text) => text;
  const folders = [...places.keys()].sort((a, b) => b.length - a.length).map(escapeRegExp);
  const pattern = new RegExp(`(?<=^|[^\\w./-]|-[IL])(${folders.join("|")})(/|(?![\\w.-]))`, "g");
  return (text) =>
    text.replace(pattern, (_, folder, slash) =>
      folder === workingFolder && slash ? "" : places.get(folder) + slash,
    );
}
