import type { Jail } from "../../../sandbox/process/launcher.ts";
import type { Plan } from "../../store/tables/plans.ts";
import { HostRules, type HostRulesParts } from "./host-rules.ts";
import { JailNetwork, type JailNetworkParts } from "./jail-network.ts";
import { PortForwards } from "./port-forwards.ts";

export type PlanNetworkParts = HostRulesParts & JailNetworkParts;

/** The part of a plan's network that lasts from one start of its jail to the next. */
export class PlanNetwork {
  readonly forwards = new PortForwards(() =>
    this.#current?.jail.isRunning ? this.#current.network.sockets : undefined,
  );
  readonly #parts: PlanNetworkParts;
  readonly #rules: HostRules;
  #current: { jail: Jail; network: JailNetwork } | undefined;

  /** Without a plan, it is for a jail in which an MCP server is only asked for its tools. */
  constructor(parts: PlanNetworkParts, plan: Plan | undefined) {
    this.#parts = parts;
    this.#rules = new HostRules(parts, plan);
  }

  /** The network of this start of the jail. It closes when the jail ends. */
  of(jail: Jail): JailNetwork {
    if (this.#current?.jail !== jail)
      this.#current = { jail, network: new JailNetwork(this.#parts, jail, this.#rules) };
    return this.#current.network;
  }

  async applyNewHosts(session: string | undefined): Promise<void> {
    if (session === undefined || session === this.#rules.session)
      await this.#current?.network.applyNewHosts();
  }
}
