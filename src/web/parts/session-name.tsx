import { client, onEvents } from "../live.ts";
import { useQuery } from "../query.ts";
import { Line } from "./text.tsx";

/** A name changes only when the session's client says who it is, so each is asked for once. */
const names = new Map<string, Promise<string>>();
const MOST_NAMES = 1000;

onEvents((events) => {
  for (const { type, session = "" } of events) if (type === "session.identified") names.delete(session);
});

function nameOf(id: string): Promise<string> {
  if (names.size > MOST_NAMES) names.clear();
  const name = names.get(id) ?? client.call("session.get", { id }).then((session) => session.name ?? id);
  names.set(id, name);
  name.catch(() => names.delete(id));
  return name;
}

/** A link to the session. Inside a button or another link, where no link may be, use `plain`. */
export function SessionName({ id, plain = false }: { id: string; plain?: boolean }) {
  const { value, error } = useQuery(() => nameOf(id), [id], {
    on: ({ type, session }) => type === "session.identified" && session === id,
  });
  const name = <Line text={value ?? (error ? id : "…")} />;
  return plain ? name : <a href={`#/sessions/${id}`}>{name}</a>;
}
