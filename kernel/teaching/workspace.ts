import { constants, copyFileSync, existsSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";

const MOST_COPIED_BYTES = 64 * 2 ** 20;

function nearestPackages(folder: string): string | undefined {
  const packages = join(folder, "node_modules");
  if (existsSync(packages)) return packages;
  return dirname(folder) === folder ? undefined : nearestPackages(dirname(folder));
}

/**
 * Makes `target` look like the lab's folder, without its notebooks and the names in `leftOut`, so that what one submission saves is not
 * there for the next. Folders, and files past the first 64 MiB, are only linked.
 */
export function mirrorFolder(source: string, target: string, leftOut: string[]): void {
  let budget = MOST_COPIED_BYTES;
  for (const name of readdirSync(source).filter(
    (each) => !each.endsWith(".ipynb") && !leftOut.includes(each),
  )) {
    const [from, to] = [join(source, name), join(target, name)];
    try {
      const stats = statSync(from);
      if (stats.isFile() && stats.size <= budget) {
        budget -= stats.size;
        copyFileSync(from, to, constants.COPYFILE_FICLONE);
      } else {
        symlinkSync(from, to);
      }
    } catch {
      // What cannot be read here could not have been read by the lab either.
    }
  }
  const packages = nearestPackages(source);
  if (packages && dirname(packages) !== source) symlinkSync(packages, join(target, "node_modules"));
}
