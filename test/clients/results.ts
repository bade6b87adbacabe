/** Strips a client's wrapping and JSON escaping from a result, leaving the text that a model would read. */
export function plain(sent) {
  const inner = sent
    .replace(/^<untrusted_context>\n(.*)\n<\/untrusted_context>$/s, "$1")
    .replace(/^(Script completed\n)?Wall time.*\nOutput:\n+/, "");
  if (!/^\{"(toolward|content)":/.test(inner)) return inner;
  const { toolward, content } = JSON.parse(inner);
  return toolward?.text ?? content[0].text;
}

export const showing = (conversation) => async (name, input) => plain(await conversation.call(name, input));
