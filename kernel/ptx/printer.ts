import type {
  FunctionDirective,
  Initializer,
  Instruction,
  ModuleItem,
  NameOperand,
  Operand,
  Pragma,
  PtxFunction,
  PtxModule,
  SourceLocation,
  Statement,
  Variable,
} from "./ast.ts";
import { INSERTED_MARK } from "./scanner.ts";
import { escapeString } from "./strings.ts";

function words(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" ");
}

function displacement(offset: number): string {
  return offset === 0 ? "" : `+${BigInt(offset)}`;
}

function displaced(name: string | undefined, offset: number): string {
  return name === undefined ? String(BigInt(offset)) : name + displacement(offset);
}

function printName(operand: NameOperand): string {
  const { name, component, offset, element } = operand;
  const negated = operand.negated ?? "";
  if (element) return `${negated}${name}[${displaced(element.index, element.offset)}]`;
  if (offset !== undefined) return `${negated}${name}+${BigInt(offset)}`;
  return component === undefined ? negated + name : `${negated}${name}.${component}`;
}

function printList(operands: readonly Operand[]): string {
  return operands.map(printOperand).join(", ");
}

export function printOperand(operand: Operand): string {
  switch (operand.kind) {
    case "name":
      return printName(operand);
    case "integer":
      return String(operand.value);
    case "float":
      return `0${operand.width === 32 ? "f" : "d"}${operand.bits.toString(16).padStart(operand.width / 4, "0")}`;
    case "address":
      return `[${displaced(operand.base, operand.offset)}${operand.rest ? `, ${printList(operand.rest)}` : ""}]`;
    case "vector":
      return `{${printList(operand.items)}}`;
    case "arguments":
      return `(${printList(operand.items)})`;
    case "pair":
      return `${printOperand(operand.first)}|${printOperand(operand.second)}`;
    case "sink":
      return "_";
  }
}

export function printInstruction({ guard, opcode, modifiers, operands, inserted }: Instruction): string {
  const prefix =
    (inserted ? INSERTED_MARK : "") + (guard ? `@${guard.negated ? "!" : ""}${guard.name} ` : "");
  return `${prefix}${words([opcode, ...modifiers].join("."), printList(operands))};`;
}

function printInitializer(initializer: Initializer): string {
  switch (initializer.kind) {
    case "list":
      return `{${initializer.items.map(printInitializer).join(", ")}}`;
    case "fields":
      return `{${initializer.fields.map((field) => field.join(" = ")).join(", ")}}`;
    case "symbol": {
      const { name, generic, offset, mask } = initializer;
      const address = (generic ? `generic(${name})` : name) + displacement(offset);
      return mask === undefined ? address : `0x${BigInt.asUintN(64, mask).toString(16)}(${address})`;
    }
    default:
      return printOperand(initializer);
  }
}

function printVariable(variable: Variable): string {
  const { linkage, attribute, align, vector, pointee, range, dimensions, initializer } = variable;
  const shape = dimensions.map((length) => `[${length || ""}]`).join("");
  return words(
    linkage && `.${linkage}`,
    `.${variable.space}`,
    attribute !== undefined && `.attribute(${attribute})`,
    align !== undefined && `.align ${align}`,
    vector !== undefined && `.v${vector}`,
    `.${variable.type}`,
    pointee && ".ptr",
    pointee?.space && `.${pointee.space}`,
    pointee?.align !== undefined && `.align ${pointee.align}`,
    variable.name + (range === undefined ? "" : `<${range}>`) + shape,
    initializer && `= ${printInitializer(initializer)}`,
  );
}

function printPragma({ values }: Pick<Pragma, "values"> | FunctionDirective): string {
  return `.pragma ${values.map((value) => `"${value}"`).join(", ")};`;
}

function printHeader(name: string, fn: Pick<PtxFunction, "results" | "params" | "directives">): string {
  const list = (variables: Variable[]): string => `(${variables.map(printVariable).join(", ")})`;
  const directives = fn.directives.map((directive) =>
    directive.name === "pragma"
      ? printPragma(directive)
      : words(`.${directive.name}`, directive.values.join(", ")),
  );
  return words(fn.results.length > 0 && list(fn.results), name, list(fn.params), ...directives);
}

function printPosition({ file, line, column }: SourceLocation): string {
  return `${file} ${line} ${column}`;
}

/**
 * `inlined_at` refers to the last `.loc` with that position, so the callers come first, unless they are
 * already what `printed` has for their positions.
 */
function printLocation(location: SourceLocation, printed: Map<string, SourceLocation>): string {
  const { functionName, inlinedAt } = location;
  const callerPosition = inlinedAt ? printPosition(inlinedAt) : "";
  const callers =
    inlinedAt && printed.get(callerPosition) !== inlinedAt ? printLocation(inlinedAt, printed) : "";
  const position = printPosition(location);
  printed.set(position, location);
  const name = functionName ? `, function_name ${functionName}` : "";
  return `${callers}\t.loc ${position}${name}${inlinedAt ? `, inlined_at ${callerPosition}` : ""}\n`;
}

function printBody(body: readonly Statement[]): string {
  let current: SourceLocation | undefined;
  const printed = new Map<string, SourceLocation>();
  const print = (statement: Statement): string => {
    switch (statement.kind) {
      case "instruction": {
        const { location } = statement;
        const moved = location && location !== current ? printLocation(location, printed) : "";
        current = location ?? current;
        return `${moved}\t${printInstruction(statement)}\n`;
      }
      case "label":
        return `${statement.name}:\n`;
      case "variable":
        return `\t${printVariable(statement)};\n`;
      case "block":
        return `\t{\n${statement.body.map(print).join("")}\t}\n`;
      case "pragma":
        return `\t${printPragma(statement)}\n`;
      case "prototype":
        return `${statement.name}: .callprototype ${printHeader("_", statement)};\n`;
      default:
        return `${statement.name}: .${statement.kind} ${statement.targets.join(", ")};\n`;
    }
  };
  return body.map(print).join("");
}

function printFunction(fn: PtxFunction): string {
  const header = words(
    fn.linkage && `.${fn.linkage}`,
    fn.entry ? ".entry" : ".func",
    fn.attribute !== undefined && `.attribute(${fn.attribute})`,
    printHeader(fn.name, fn),
  );
  return fn.body ? `${header}\n{\n${printBody(fn.body)}}` : `${header};`;
}

function printItem(item: ModuleItem): string {
  switch (item.kind) {
    case "variable":
      return `${printVariable(item)};`;
    case "function":
      return printFunction(item);
    case "alias":
      return `.alias ${item.name}, ${item.target};`;
    case "pragma":
      return printPragma(item);
    case "section":
      return `.section .${item.name} {${item.text}}`;
  }
}

/** Text that parses to the same tree, but for the lines that things are on. */
export function printPtx(module: PtxModule): string {
  return [
    `.version ${module.version}`,
    `.target ${module.target.join(", ")}`,
    // 32 is the default, and the directive is newer than the oldest PTX.
    ...(module.addressSize === 64 ? [".address_size 64"] : []),
    ...[...module.files].map(([index, name]) => `.file ${index} "${escapeString(name)}"`),
    ...module.items.map(printItem),
    "",
  ].join("\n");
}
