import { RequestError } from "../base/errors.ts";
import { subjectOfPlan } from "../store/tables/plans.ts";
import { type Handlers, livePlanFor } from "./caller.ts";

export const forwardHandlers = {
  "plan.forward": async ({ store, jails }, caller, { id, port, local_port: wanted, stop }) => {
    const plan = livePlanFor(store, caller, id);
    const forwards = jails.of(plan).network?.forwards;
    if (!forwards)
      throw new RequestError(
        "conflict",
        `This machine has no jail, so the plan's servers are on its own loopback: use 127.0.0.1:${port}.`,
      );
    const local_port = await (stop ? forwards.close(port) : forwards.open(port, wanted));
    if (local_port === undefined)
      throw new RequestError("not_found", `Port ${port} of the plan ${id} is not forwarded.`);
    const type = stop ? "plan.forward_stopped" : "plan.forwarded";
    await store
      .commit((tx) => tx.audit.append(type, subjectOfPlan(plan), { context: { port, local_port } }))
      .catch(async (error) => {
        await forwards.close(port);
        throw error;
      });
    return { port, local_port, address: `127.0.0.1:${local_port}`, url: `http://127.0.0.1:${local_port}` };
  },
} satisfies Partial<Handlers>;
