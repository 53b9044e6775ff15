import type { Node } from "acorn";
import { simple } from "acorn-walk";
import type MagicString from "magic-string";

/** Sends every `await` and `for await` through the `CellHost` that the expression `host` gives. */
export function guardAwaits(text: MagicString, tree: Node, host: string): void {
  simple(tree, {
    AwaitExpression({ start, end }) {
      text.update(start, start + "await".length, `await ${host}.wait(`).appendLeft(end, ")");
    },
    ForOfStatement(node) {
      if (node.await)
        text.prependRight(node.right.start, ` ${host}.iterate((`).appendLeft(node.right.end, "))");
    },
  });
}
