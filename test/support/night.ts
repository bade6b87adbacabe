// Sample work by three agents, which is quick to make. full-night.ts has more kinds of it.
import { startDaemon, until } from "./daemon.ts";
import { scratch } from "./system.ts";
import { tool } from "./tools.ts";
import { agentIn } from "./workspace.ts";

export const CART = `export function total(items: Item[], coupon?: Coupon): number {
  const sum = items.reduce((all, item) => all + item.price, 0);
  if (!coupon) return sum;
  return sum - coupon.amount;
}
`;
export const CART_TEST = `test("a coupon never makes the total negative", () => {
  expect(total([{ price: 5, quantity: 1 }], { amount: 20 })).toBe(0);
});
`;
const external = (description, cost) => tool({ description, cost, effect: "external" });
export const TOOLS = {
  "web.search": tool({ description: "Searches the web.", cost: 0.05, idempotent: true }),
  "mail.send": external("Sends an email.", 0.01),
  "pay.refund": external("Refunds an order.", 0.25),
  "db.drop": external("Drops a table.", 0),
};

export const SUPPORT_PROFILE = {
  name: "team/support",
  description: "Asks before money or mail goes out.",
  thresholds: { external_call: 1 },
  guards: { tool_denylist: ["db.*"] },
};

/** Kills the daemon while the agent sends a mail, so that the job ends `unknown`. */
export async function loseMail(daemon, agent) {
  const lost = await agent.submit("mail.send", { to: "team@example.com", sleep_ms: 600_000 }, { wait_ms: 0 });
  await until(async () => (await daemon.events({ job: lost.id, type: "job.log" })).length);
  await daemon.crashAndRestart();
  return lost;
}

export async function startNight() {
  const daemon = await startDaemon({ tools: TOOLS, config: { max_daily_cost: 20 } });
  const workspace = scratch({ "src/cart.ts": CART, "src/legacy.ts": "export const TAX = 0.2;\n" });
  const coder = await agentIn(daemon, workspace, { name: "checkout-fix", max_cost: 5 });
  const research = await daemon.agent({ name: "market-research", max_cost: 2 });
  const profile = await daemon.profile(SUPPORT_PROFILE);
  const support = await daemon.agent({ name: "support-desk", max_cost: 10, profile });

  const lost = await loseMail(daemon, research);

  const path = "src/cart.ts";
  await coder.read(path);
  await coder.submit("web.search", { query: "coupon rounding", fail: 1, retryable: true });
  await coder.run("fs.edit", { path, old: "item.price,", new: "item.price * item.quantity," });
  await coder.run("fs.edit", { path, old: "sum - coupon.amount", new: "Math.max(0, sum - coupon.amount)" });
  await coder.write("test/cart.test.ts", CART_TEST);
  await coder.submit("fs.read", { path: "missing.ts" });
  await coder.call("cost.record", { plan: coder.id, amount: 1.25, label: "model" });
  await coder.call("plan.apply", { id: coder.id });

  await research.submit("web.search", { query: "prices" });
  await research.call("cost.record", { plan: research.plan.id, amount: 1.92, label: "model" });
  await research.submit("web.search", { query: "more prices" });

  for (const table of ["orders", "users"]) await support.submit("db.drop", { table });
  await support.submit("pay.refund", { order: "A-1042", amount: 129.9, currency: "USD" });
  await support.submit("mail.send", {
    to: "ada@example.com",
    body: "Hello Ada,\nyour refund is on its way.",
  });
  return { daemon, workspace, coder, research, support, lost };
}
