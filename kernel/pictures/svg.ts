import { escapeMarkup } from "../support/format.ts";
import { type Colour, LIGHT, type Palette } from "./palette.ts";
import { type Box, type Drawing, type Paint, type Pattern, round, type Shape } from "./scene.ts";

type Attributes = Record<string, string | number | undefined>;

/** Every value is escaped here, whatever its declared type: the extension draws what notebooks hold. */
function element(name: string, attributes: Attributes, markup = ""): string {
  let text = `<${name}`;
  for (const [key, value] of Object.entries(attributes)) {
    if (value === undefined) continue;
    text += ` ${key}="${typeof value === "number" ? round(value) : escapeMarkup(String(value))}"`;
  }
  return markup === "" ? `${text}/>` : `${text}>${markup}</${name}>`;
}

/** Only these four: a stored box may have any keys, and a key would become an attribute. */
function placed({ x, y, width, height }: Box): Attributes {
  return { x, y, width, height };
}

const PATTERNS: Record<Pattern, { colour: Colour; period: number; line: number; angle: number }> = {
  overrun: { colour: "fault", period: 6, line: 1.4, angle: -45 },
  many: { colour: "paper", period: 5, line: 1, angle: 0 },
};

/** Ids are shared by every SVG in a page, so a pattern's id holds its colour. */
function patternId(pattern: Pattern, palette: Palette): string {
  return `warpbook-${pattern}-${palette[PATTERNS[pattern].colour].slice(1)}`;
}

function definePattern(pattern: Pattern, palette: Palette): string {
  const { colour, period, line, angle } = PATTERNS[pattern];
  return element(
    "pattern",
    {
      id: patternId(pattern, palette),
      width: period,
      height: period,
      patternUnits: "userSpaceOnUse",
      patternTransform: `rotate(${angle})`,
    },
    element("rect", { x: 1, width: line, height: period, fill: palette[colour] }),
  );
}

function painted({ fill, pattern, stroke, strokeWidth, dash }: Paint, palette: Palette): Attributes {
  return {
    fill: pattern ? `url(#${patternId(pattern, palette)})` : fill ? palette[fill] : "none",
    stroke: stroke && palette[stroke],
    "stroke-width": strokeWidth,
    "stroke-dasharray": dash,
  };
}

function draw(shape: Shape, palette: Palette): string {
  switch (shape.type) {
    case "rect":
      return element("rect", {
        ...placed(shape.box),
        rx: shape.paint.radius,
        ...painted(shape.paint, palette),
      });
    case "path": {
      const points = shape.points.map(([x, y]) => `${round(x)},${round(y)}`).join(" ");
      return element(shape.closed ? "polygon" : "polyline", { points, ...painted(shape.paint, palette) });
    }
    case "image":
      return element("image", {
        ...placed(shape.box),
        preserveAspectRatio: "none",
        "image-rendering": "optimizeSpeed",
        href: `data:image/png;base64,${shape.base64Png}`,
      });
    case "text": {
      const { size, bold, mono, colour = "ink", anchor } = shape.style;
      const attributes = {
        x: shape.x,
        y: shape.y,
        "font-size": size,
        "font-family": mono ? "DejaVu Sans Mono, Menlo, Liberation Mono, monospace" : undefined,
        "xml:space": mono ? "preserve" : undefined,
        "font-weight": bold ? "bold" : undefined,
        "text-anchor": anchor,
        fill: palette[colour],
      };
      return element("text", attributes, escapeMarkup(shape.text));
    }
  }
}

/** The scene on an opaque card, which keeps it readable on any theme. */
export function toSvg(scene: Drawing, palette: Palette = LIGHT): string {
  const width = scene.width;
  const height = Math.ceil(scene.bottom);
  const patterns = (Object.keys(PATTERNS) as Pattern[]).map((pattern) => definePattern(pattern, palette));
  const card = { x: 0.5, y: 0.5, width: width - 1, height: height - 1, rx: 8 };
  return element(
    "svg",
    {
      xmlns: "http://www.w3.org/2000/svg",
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      "font-family": "DejaVu Sans, Verdana, sans-serif",
      "stroke-linejoin": "round",
    },
    element("defs", {}, patterns.join("")) +
      element("rect", { ...card, fill: palette.paper, stroke: palette.rule }) +
      scene.shapes.map((shape) => draw(shape, palette)).join(""),
  );
}
