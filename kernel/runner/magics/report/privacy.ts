import { readdirSync, realpathSync } from "node:fs";
import { homedir, hostname, userInfo } from "node:os";
import type { IOutput } from "@jupyterlab/nbformat";
import { escapeRegExp } from "../../../support/format.ts";
import { LEFT_OUT } from "../../../support/report.ts";

/** These name nobody, and are common words in code and in messages. */
const GENERIC = /^(root|user|node|admin|test|cuda|gpu|nvidia|runner|warpbook|localhost|typescript)$/i;
const SECRET_NAME = /TOKEN|SECRET|PASSW|CREDENTIAL|KEY/i;
const NOT_TEXT = /^(output_type|name|aside|base64Png|image\/(png|jpeg|gif|webp))$/;
const BUILT_IN_DEVICE = /^sim:[\w-]+$/;
/** A shorter value, such as `1` or `true`, would be found everywhere by chance. */
const SHORTEST = { value: 8, secret: 4 };

const TEMPLATE_STRING_OR_COMMENT =
  /`(?:\\[\s\S]|[^`\\])*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\/\/.*|\/\*[\s\S]*?\*\//g;
const TEMPLATE_WITH_CODE = /^`[^`]*(\$\{|;)/;

/** The rest of a path up to its last slash: a file's own name says what was meant, and not where. */
const SUBFOLDERS = String.raw`(?:(?:/[^/\n"'\x60:<>]*[^/\s"'\x60:<>])*(?=/))?`;

function orNothing(ask: () => string): string {
  try {
    return ask();
  } catch {
    // A container's user may have no name, and a folder may not exist.
    return "";
  }
}

function isTelling([name, value = ""]: [string, string | undefined]): boolean {
  if (SECRET_NAME.test(name)) return value.length >= SHORTEST.secret && !/^(true|false)$/i.test(value);
  return value.length >= SHORTEST.value && !/^[\d.]+$/.test(value) && !BUILT_IN_DEVICE.test(value);
}

type Rule = (text: string) => string;

/** Replaces each of `texts`, with what `tail` matches after it, where it is not part of a longer word. */
function rule(texts: (string | undefined)[], standIn: string, tail: string = ""): Rule {
  const wanted = [...new Set(texts)].filter(
    (text = "") => text.length > 1 && !GENERIC.test(text),
  ) as string[];
  if (wanted.length === 0) return (text) => text;
  const choices = wanted.sort((a, b) => b.length - a.length).map(escapeRegExp);
  // The letter that ends a colour code or an escape such as \n begins no word.
  const start = String.raw`(?:(?<![a-z\d])|(?<=\x1b\[[\d;]*m|\\[nt])|(?=/))`;
  const pattern = new RegExp(String.raw`${start}(?:${choices.join("|")})(?![a-z\d])${tail}`, "gi");
  return (text) => text.replace(pattern, standIn);
}

/** Takes this machine's host name, its user's name, home folder and environment values out of text. */
export class Redactor {
  readonly #folders: Rule;
  readonly #values: Rule;
  readonly #names: Rule[];

  /** `others` are further folders to leave out. */
  constructor(env: NodeJS.ProcessEnv = process.env, others: string[] = []) {
    const values = Object.entries(env)
      .filter(isTelling)
      .map(([, value = ""]) => value);
    const homes = [env.HOME ?? "", orNothing(homedir), orNothing(() => userInfo().homedir)];
    const folders = [...homes, ...others]
      .flatMap((folder) => [folder, folder && orNothing(() => realpathSync(folder))])
      .concat(values.filter((value) => /^\/[^:]+$/.test(value)))
      .flatMap((folder) => [folder, encodeURI(folder)])
      .map((folder) => folder.replace(/\/+$/, ""));
    this.#folders = rule(folders, LEFT_OUT.folder, SUBFOLDERS);
    const hosts = [hostname(), env.HOSTNAME ?? ""].flatMap((host) => [host, host.split(".")[0]]);
    const users = [orNothing(() => userInfo().username), env.USER, env.LOGNAME, env.JUPYTERHUB_USER];
    this.#names = [rule(hosts, LEFT_OUT.host), rule(users, LEFT_OUT.user)];
    this.#values = rule(
      values.filter((value) => ![...folders, ...hosts, ...users].includes(value)),
      LEFT_OUT.value,
    );
  }

  text(text: string): string {
    return this.#names.reduce((rest, apply) => apply(rest), this.#folders(this.#values(text)));
  }

  /** Code must still run, so only its strings and comments change. Names stay in a template that holds code. */
  source(source: string): string {
    const quoted = source.replace(TEMPLATE_STRING_OR_COMMENT, (part) =>
      TEMPLATE_WITH_CODE.test(part) ? this.#values(part) : this.text(part),
    );
    return this.#folders(quoted);
  }

  /** A cell's output, with its pictures and what tells its kind left as they are. */
  output(output: IOutput): IOutput {
    return this.data(output, (key) => !NOT_TEXT.test(key));
  }

  /** A copy of plain data, with every string redacted that stands under a key for which `isFreeText` holds. */
  data<Data>(data: Data, isFreeText: (key: string) => boolean): Data {
    const visit = (value: unknown, key: string): unknown => {
      if (typeof value === "string") return isFreeText(key) ? this.text(value) : value;
      if (Array.isArray(value)) return value.map((each) => visit(each, key));
      if (typeof value !== "object" || value === null) return value;
      return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, visit(each, name)]));
    };
    return visit(data, "") as Data;
  }
}

/** Also takes out the folders of every other absolute path that could be one of this machine's. */
export class PathRedactor extends Redactor {
  readonly #path = new RegExp(
    String.raw`(?<=^|[^\w./<›-]|\s-[IL]|file://|\x1b\[[\d;]*m)/(?:${readdirSync("/").map(escapeRegExp).join("|")})(?=/)${SUBFOLDERS}`,
    "g",
  );

  override text(text: string): string {
    return super.text(text).replace(this.#path, LEFT_OUT.folder);
  }
}
