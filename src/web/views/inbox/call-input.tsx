import { counted } from "../../format.ts";
import { client } from "../../live.ts";
import { Loaded } from "../../parts/basics.tsx";
import { Fold } from "../../parts/fold.tsx";
import { Block, Json, Line } from "../../parts/text.tsx";
import { useQuery } from "../../query.ts";
import { type Field, readableFields } from "./fields.ts";

/** A call's whole input: as fields if it has a command, a path or a host, and otherwise as JSON. */
export function CallInput({ input }: { input: unknown }) {
  const fields = readableFields(input);
  if (!fields) return <Json value={input} />;
  return (
    <div class="call-input">
      <dl>
        {fields.map((field) => (
          <FieldRow key={field.name} {...field} />
        ))}
      </dl>
      <Fold kind="exact" summary="Exact input, as JSON">
        {() => <Block text={JSON.stringify(input, null, 2)} />}
      </Fold>
    </div>
  );
}

function FieldRow({ name, text, isLeading }: Field) {
  // The count gives away a command whose last line is pushed out of sight by empty ones.
  const lines = text.replace(/\n$/, "").split("\n").length;
  return (
    <div class={isLeading ? "leading" : ""}>
      <dt>
        <Line text={name} />
        {lines > 1 && <small>{counted(lines, "line")}</small>}
      </dt>
      <dd>{text === "" ? <small>empty</small> : <Block text={text} />}</dd>
    </div>
  );
}

export function JobInput({ id }: { id: string }) {
  const job = useQuery(() => client.call("job.get", { id }), [id]);
  return <Loaded query={job}>{({ input }) => <CallInput input={input} />}</Loaded>;
}
