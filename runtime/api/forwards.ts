import { listeningPortsOf } from "../../sandbox/process/listening-ports.ts";
import { RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { subjectOfPlan } from "../store/tables/plans.ts";
import { type Handlers, livePlanFor, planFor } from "./caller.ts";

const urlOf = (local_port: number): string => `http://127.0.0.1:${local_port}`;

export const forwardHandlers = {
  "plan.ports": async ({ store, jails, processes }, caller, { id }) => {
    const plan = planFor(store, caller, id);
    const forwarded = jails.find(plan.id)?.network?.forwards.localPorts;
    const owners = new Map<number, string>();
    for (const [process, { handle }] of processes.programsOf(id))
      for (const port of handle ? await listeningPortsOf(handle) : []) owners.set(port, process);
    const listening = [...owners.keys()].slice(0, LIMITS.list_entries);
    const ports = [...new Set([...listening, ...(forwarded?.keys() ?? [])])].map((port) => {
      const local_port = forwarded?.get(port);
      return {
        port,
        process: owners.get(port),
        url: local_port === undefined ? undefined : urlOf(local_port),
      };
    });
    return { ports };
  },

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
    return { port, local_port, address: `127.0.0.1:${local_port}`, url: urlOf(local_port) };
  },
} satisfies Partial<Handlers>;
