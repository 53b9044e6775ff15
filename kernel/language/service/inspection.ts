import { getTouchingPropertyName, type Node } from "typescript/ast";
import {
  type Checker,
  SignatureKind,
  SymbolFlags,
  type Type,
  TypeFormatFlags,
  type Symbol as TypeScriptSymbol,
} from "typescript/async";
import type { MimeBundle } from "../../support/mime.ts";
import { scan, type Token } from "../tokens.ts";
import type { OpenCell } from "./workspace.ts";

const FORMAT = TypeFormatFlags.NoTruncation | TypeFormatFlags.UseAliasDefinedOutsideCurrentScope;
const LONGEST_HEADING = 2_000;

export function helpBundle(heading: string, doc: string, language: string = "typescript"): MimeBundle {
  return {
    "text/plain": `${heading}\n\n${doc.replace(/^```.*\n?/gm, "")}`.trim(),
    "text/markdown": `\`\`\`${language}\n${heading}\n\`\`\`\n\n${doc}`.trim(),
  };
}

/** Where the names start that Shift-Tab may mean: the one at the cursor, then the calls around it. */
export function subjectsAt(source: string, cursor: number): number[] {
  // After a dot, a keyword such as `with` is a name too.
  const isName = ({ label, start, end }: Token): boolean =>
    label === "name" || /^\.[a-z]+$/.test(source.slice(start - 1, end));
  const touching = scan(source).tokens.find(
    (token) => token.start <= cursor && cursor <= token.end && isName(token),
  );
  const { tokens, open } = scan(source.slice(0, cursor));
  const justClosed = tokens.at(-1)?.opener;
  const callees = [...open.reverse(), ...(justClosed === undefined ? [] : [justClosed])]
    .filter((index) => tokens[index].label === "(")
    .map((index) => tokens[index - 1]);
  return [touching, ...callees].flatMap((token) => (token && isName(token) ? [token.start] : []));
}

async function documentation(checker: Checker, symbol: TypeScriptSymbol | undefined): Promise<string> {
  if (!symbol) return "";
  const [comment, tags] = await Promise.all([
    symbol.getDocumentationComment(checker),
    symbol.getJsDocTags(checker),
  ]);
  const tagLines = tags.map(({ name, text = "" }) => `@${name} ${text}`.trim());
  return [comment, ...tagLines]
    .join("\n\n")
    .replace(/\{@link ([^}]*)\}/g, "`$1`")
    .trim();
}

async function memberNames(checker: Checker, type: Type): Promise<string> {
  const members = await checker.getPropertiesOfType(type);
  return members
    .map(({ name }) => name)
    .filter((name) => /^[a-z]/i.test(name))
    .join(", ");
}

async function headingOf(
  checker: Checker,
  node: Node,
  name: string,
  symbol: TypeScriptSymbol,
  type: Type,
): Promise<string> {
  if (symbol.flags & SymbolFlags.Module && !(symbol.flags & (SymbolFlags.Function | SymbolFlags.Class))) {
    return `namespace ${name} { ${await memberNames(checker, type)} }`;
  }
  if (symbol.flags & SymbolFlags.TypeAlias) {
    return `type ${name} = ${await checker.typeToString(type, node, FORMAT | TypeFormatFlags.InTypeAlias)}`;
  }
  if (symbol.flags & (SymbolFlags.Interface | SymbolFlags.Enum) && !(symbol.flags & SymbolFlags.Variable)) {
    return `${symbol.flags & SymbolFlags.Enum ? "enum" : "interface"} ${name} { ${await memberNames(checker, type)} }`;
  }
  const [calls, constructors] = await Promise.all(
    [SignatureKind.Call, SignatureKind.Construct].map((kind) => checker.getSignaturesOfType(type, kind)),
  );
  const signatures = await Promise.all(
    [...calls, ...constructors].map(async (signature) => {
      const text = await checker.signatureToString(
        signature,
        node,
        FORMAT | TypeFormatFlags.WriteCallStyleSignature,
      );
      return `${signature.isConstruct ? "new " : ""}${name}${text.replace(/^new /, "")}`;
    }),
  );
  return signatures.join("\n") || `${name}: ${await checker.typeToString(type, node, FORMAT)}`;
}

/** What a name is and its documentation. A variable with none of its own shows that of its type. */
export async function describeName(
  { project, file }: OpenCell,
  position: number,
): Promise<MimeBundle | undefined> {
  const { checker, program } = project;
  const tree = await program.getSourceFile(file);
  const node = tree && getTouchingPropertyName(tree, position);
  const found = node && (await checker.getSymbolAtLocation(node));
  if (!node || !found) return undefined;
  const symbol = found.flags & SymbolFlags.Alias ? await checker.getAliasedSymbol(found) : found;
  const type = await checker.getTypeAtLocation(node);
  if (type.isErrorType()) return undefined;

  const name = tree.text.slice(position, node.end);
  const heading = (await headingOf(checker, node, name, symbol, type)).replace(/import\("[^"]*"\)\./g, "");
  const doc =
    (await documentation(checker, symbol)) || (await documentation(checker, await type.getSymbol()));
  return helpBundle(
    heading.length > LONGEST_HEADING ? `${heading.slice(0, LONGEST_HEADING)}…` : heading,
    doc,
  );
}
