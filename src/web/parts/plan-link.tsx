import { client } from "../live.ts";
import { useQuery } from "../query.ts";
import { SessionName } from "./session-name.tsx";

/** A link to a plan, under its session's name. */
export function PlanLink({ id }: { id: string }) {
  const { value } = useQuery(() => client.call("plan.get", { id }), [id]);
  return <a href={`#/plans/${id}`}>{value ? <SessionName id={value.session} plain /> : "Its plan"}</a>;
}
