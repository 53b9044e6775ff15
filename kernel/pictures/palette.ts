/**
 * Pictures name colours by role. The hues are Okabe and Ito's, which colour-blind readers can tell
 * apart; even so, no picture says anything by hue alone.
 */
const COLOURS = {
  paper: { light: "#ffffff", dark: "#16191d" },
  panel: { light: "#f4f6f8", dark: "#21262c" },
  shade: { light: "#e6eaee", dark: "#2e353d" },
  rule: { light: "#d5dae0", dark: "#3a424b" },
  faint: { light: "#8b95a1", dark: "#77828e" },
  muted: { light: "#59636e", dark: "#a6b0bb" },
  ink: { light: "#1c2128", dark: "#edf0f3" },
  blue: { light: "#0072b2", dark: "#4aa8e6" },
  paleBlue: { light: "#c3def0", dark: "#1b3d56" },
  green: { light: "#008562", dark: "#2fbf97" },
  paleGreen: { light: "#bfe6da", dark: "#16443a" },
  purple: { light: "#b0548a", dark: "#dc8fb9" },
  palePurple: { light: "#efd3e3", dark: "#50293f" },
  orange: { light: "#e69f00", dark: "#e69f00" },
  paleOrange: { light: "#fcefcf", dark: "#453409" },
  sky: { light: "#56b4e9", dark: "#9bd4f5" },
  fault: { light: "#b93800", dark: "#ff8a50" },
  paleFault: { light: "#fde3d5", dark: "#462213" },
  // These lie on pixels, such as a heatmap's, or stand for some. Pixels do not follow the theme.
  white: { light: "#ffffff", dark: "#ffffff" },
  black: { light: "#1c2128", dark: "#1c2128" },
  silver: { light: "#d5dae0", dark: "#d5dae0" },
  vermilion: { light: "#c43c00", dark: "#c43c00" },
};

export type Colour = keyof typeof COLOURS;
export type Palette = Record<Colour, string>;

export const [LIGHT, DARK] = (["light", "dark"] as const).map(
  (theme) =>
    Object.fromEntries(Object.entries(COLOURS).map(([role, both]) => [role, both[theme]])) as Palette,
);
