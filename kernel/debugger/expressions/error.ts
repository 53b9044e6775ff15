/** Why an expression has no value. Its message is for the user. */
export class ExpressionError extends Error {
  override name = "ExpressionError";
  /** A `name` is not in scope, a `value` is not there yet or not in memory, or else the `form` is wrong anywhere. */
  readonly kind: "name" | "value" | "form";

  constructor(message: string, kind: ExpressionError["kind"] = "form") {
    super(message);
    this.kind = kind;
  }
}
