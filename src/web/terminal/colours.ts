// The colours of terminal text. Whatever a program asks for, its text can be read.
import type { Span } from "../../../runtime/protocol/watching.ts";

type Rgb = number[];

/** These two are also in terminal.css. */
const BACKGROUND = "#14161c";
const TEXT = "#d9dce4";
// biome-ignore format: the plain colours, and then the bright ones
const NAMED = [
  "#14161c", "#f47b7b", "#5fd08f", "#e5c06b", "#79a8f5", "#d291e4", "#5cc8d6", "#d9dce4",
  "#8a91a3", "#ff9e9e", "#8be8b0", "#f5d98f", "#a3c4ff", "#e6b3f2", "#8ee3ed", "#ffffff",
];
const CUBE_LEVELS = [0, 95, 135, 175, 215, 255];
const [WHITE, BLACK] = [
  [255, 255, 255],
  [0, 0, 0],
];
const LEAST_CONTRAST = 4.6;

function rgbOf(colour: string | number): Rgb {
  if (typeof colour === "string") return [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
  if (colour < 16) return rgbOf(NAMED[colour] ?? TEXT);
  if (colour >= 232) return Array(3).fill(8 + 10 * (colour - 232));
  return [36, 6, 1].map((unit) => CUBE_LEVELS[Math.floor((colour - 16) / unit) % 6] ?? 0);
}

/** As WCAG defines it. */
function contrastOf(...colours: [Rgb, Rgb]): number {
  const linear = (level: number): number =>
    level <= 10 ? level / 3294.6 : ((level / 255 + 0.055) / 1.055) ** 2.4;
  const [a = 0, b = 0] = colours.map(
    ([red = 0, green = 0, blue = 0]) =>
      0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05,
  );
  return Math.max(a / b, b / a);
}

const mixed = (from: Rgb, to: Rgb, share: number): Rgb =>
  from.map((level, at) => Math.round(level + ((to[at] ?? 0) - level) * share));

function readable(text: Rgb, background: Rgb): Rgb {
  const best = contrastOf(WHITE, background) > contrastOf(BLACK, background) ? WHITE : BLACK;
  const shares = [0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8];
  return (
    shares
      .map((share) => mixed(text, best, share))
      .find((it) => contrastOf(it, background) >= LEAST_CONTRAST) ?? best
  );
}

export function coloursOf({ colour = TEXT, background = BACKGROUND, inverse, dim }: Span): {
  color: string;
  backgroundColor: string;
} {
  const [text, behind] = inverse ? [rgbOf(background), rgbOf(colour)] : [rgbOf(colour), rgbOf(background)];
  return {
    color: `rgb(${readable(dim ? mixed(text, behind, 0.35) : text, behind)})`,
    backgroundColor: `rgb(${behind})`,
  };
}
