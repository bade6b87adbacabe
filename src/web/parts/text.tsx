// Shows text from agents, tools and files: never as markup, and with hidden characters escaped.
import { useMemo, useState } from "preact/hooks";
import { visibleLine, visibleText } from "../../text/visible.ts";
import { number } from "../format.ts";

const FIRST_CHARS = 20_000;
const MOST_MARKS = 1000;

/** Highlights each escaped character, to tell it from text that merely looks like an escape. */
function marked(text: string, spell: (text: string) => string) {
  const spelt = spell(text);
  if (spelt === text) return text;
  const parts = text.split(/([^ -~])/u);
  if (parts.length > MOST_MARKS * 2) return spelt;
  return parts.map((part) =>
    spell(part) === part ? part : <mark title="A hidden character">{spell(part)}</mark>,
  );
}

export const Line = ({ text }: { text: string }) => <bdi>{marked(text, visibleLine)}</bdi>;

export const Text = ({ text }: { text: string }) => <>{marked(text, visibleText)}</>;

export const Code = ({ text }: { text: string }) => <code>{marked(text, visibleLine)}</code>;

export function Block({ text }: { text: string }) {
  const [isWhole, setWhole] = useState(false);
  const hidden = isWhole ? 0 : text.length - FIRST_CHARS;
  return (
    <>
      <pre class="block">
        <Text text={hidden > 0 ? text.slice(0, FIRST_CHARS) : text} />
      </pre>
      {hidden > 0 && (
        <button type="button" class="more warn" onClick={() => setWhole(true)}>
          Show the other {number(hidden)} characters
        </button>
      )}
    </>
  );
}

/** Shows a value as JSON, and its multi-line strings again as text, since code is hard to read in JSON. */
export function Json({ value }: { value: unknown }) {
  const json = useMemo(() => JSON.stringify(value, null, 2) ?? "null", [value]);
  const texts = Object.entries(typeof value === "object" ? (value ?? {}) : {})
    .filter((entry): entry is [string, string] => typeof entry[1] === "string" && /\n./.test(entry[1]))
    .slice(0, 4);
  return (
    <>
      <Block text={json} />
      {texts.map(([key, text]) => (
        <details key={key} class="as-text" open={json.length < FIRST_CHARS}>
          <summary>
            <Code text={key} /> as text
          </summary>
          <Block text={text} />
        </details>
      ))}
    </>
  );
}
