import { Code, Line } from "../../parts/text.tsx";

/** The head of a tool's or a profile's row. */
export const Named = ({ name, description = "" }: { name: string; description?: string }) => (
  <>
    <Code text={name} />
    <span class="preview">
      <Line text={description} />
    </span>
  </>
);
