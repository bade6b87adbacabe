// MCP in both directions: agents call over MCP, and their tools are those of gated MCP servers.
import { leftAfterKill } from "../../driver/leftovers.ts";
import { act, prepare } from "./actor.ts";
import { CHECKS, callsIn } from "./checks.ts";
import { FORGERIES } from "./forgeries.ts";
import { programOf, REFUSAL } from "./servers.ts";

const RARE = {
  resent: "… sent again through the bridge",
  stdioCutOff: "… cut off by a kill in the stdio server",
};

function cases(facts) {
  const calls = callsIn(facts);
  const count = (matches) => calls.filter(matches).length;
  const isCutOff = ({ jobs, effects }) =>
    effects.length > 0 && jobs.some(({ error }) => error?.code === "interrupted");
  const unknownAfter = (how) =>
    count(
      ({ input, effects, jobs }) =>
        input.server === how && effects.length > 0 && jobs.at(-1)?.state === "unknown",
    );
  return {
    "Calls over MCP": calls.length,
    "… through the bridge": count(({ via }) => via === "bridge"),
    [RARE.resent]: count(({ via, sends }) => via === "bridge" && sends > 1),
    "… through the bridge, and cut off by a kill": count((call) => call.via === "bridge" && isCutOff(call)),
    "… through /mcp, cut off by a kill and sent again": count(
      (it) => it.via === "http" && isCutOff(it) && it.sends > 1,
    ),
    "… to the stdio server": count(({ tool, effects }) => tool.startsWith("stdio") && effects.length > 0),
    [RARE.stdioCutOff]: count((call) => call.tool.startsWith("stdio") && isCutOff(call)),
    "… `unknown` after the stdio server was killed": unknownAfter("dies"),
    "… `unknown` after the remote server dropped it": unknownAfter("drops"),
    "… `unknown` after a 500": unknownAfter("errs"),
    "… that the remote server refused": count(({ answer }) => answer.text.includes(REFUSAL)),
  };
}

export const MCP = {
  name: "mcp",
  newRecord: () => ({ calls: {}, effects: [], leftAfterKills: [] }),
  prepare,
  act,
  async afterKill(world) {
    world.record.mcp.leftAfterKills.push(await leftAfterKill(programOf(world)));
  },
  aims: ["a gated server's effect", "an answer over MCP"],
  checks: CHECKS,
  cases,
  rare: Object.values(RARE),
  forgeries: FORGERIES,
};
