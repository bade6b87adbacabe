// The table of prices does not say how long a model's reply can be. A provider may refuse a limit above that.

/** The first match counts. */
const LONGEST: [RegExp, number][] = [
  [/^(gpt-3\.5|gpt-4-(turbo|\d+-(vision-)?preview))/, 4096],
  [/^(gpt-4(-|$)|gemini-(1\.|2\.0)|gemma-)/, 8192],
  [/^(gpt-4o|chatgpt-|gpt-4\.5|gpt-audio|gpt-.*chat)/, 16_384],
  [/^(gpt-4\.1|o1-preview|gemini-.*-image)/, 32_768],
  [/^(gemini-|o1-mini)/, 65_536],
  [/^(o\d|codex-mini)/, 100_000],
  [/^gpt-5-pro/, 272_000],
];
const USUAL = 128_000;

/** In tokens. The name may begin with a vendor's, or with the mark of a fine-tuned model. */
export function longestReplyOf(model: string): number {
  const name = model.replace(/^(.*\/|ft:)/, "");
  return LONGEST.find(([pattern]) => pattern.test(name))?.[1] ?? USUAL;
}
