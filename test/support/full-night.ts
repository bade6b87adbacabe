// A night of several agents in two projects, with every kind of work that the page and the report show.
import { join } from "node:path";
import { until } from "./daemon.ts";
import { startOffline } from "./jail-network.ts";
import { CART, CART_TEST, loseMail, SUPPORT_PROFILE, TOOLS } from "./night.ts";
import { outputUntil, start } from "./processes.ts";
import { startProvider } from "./provider.ts";
import { scratch } from "./system.ts";
import { agentIn, GIT, sh } from "./workspace.ts";

const FILES = {
  "shop/.gitignore": "node_modules\n",
  "shop/package.json": '{\n  "name": "shop",\n  "type": "module",\n  "dependencies": {}\n}\n',
  "shop/src/cart.ts": CART,
  "shop/src/legacy.ts": "export const TAX = 0.2;\nexport const CURRENCY = 'USD';\nexport const DIGITS = 2;\n",
  "shop/check.sh": `grep -q Math.max src/cart.ts && echo '1 test passed' && exit
echo 'FAIL a coupon never makes the total negative: got -15' >&2; exit 2\n`,
  "shop/serve.js": `import { createServer } from "node:http";
createServer((_, reply) => reply.end("shop")).listen(3000, "127.0.0.1", () => console.log("Listening on http://localhost:3000"));\n`,
  "handbook/index.md": "# Handbook\n\nHow we recieve orders, and how we ship them.\n",
  "handbook/returns.md": "# Returns\n\nA customer may return an item within 14 days.\n",
  "handbook/shipping.md": "# Shipping\n\nParcels leave on weekdays.\n",
  // Stands for an agent that has a terminal and a model of its own.
  "handbook/writer.mjs": `import { appendFileSync } from "node:fs";
console.log("\\x1b[1mwriter\\x1b[0m: adding a page of questions");
for (const topic of ["returns", "shipping", "coupons"]) {
  await fetch(process.env.ANTHROPIC_BASE_URL + "/v1/messages", {
    method: "POST",
    headers: { "x-api-key": process.env.ANTHROPIC_API_KEY },
    body: JSON.stringify({ model: "writer-large", max_tokens: 16000, messages: [{ role: "user", content: topic }] }),
  }).then((reply) => reply.text());
  appendFileSync("faq.md", "## About " + topic + "\\n\\nSee the page on " + topic + ".\\n\\n");
  console.log("\\x1b[32m✓\\x1b[0m " + topic);
}
console.log("Waiting for the next task.");
setInterval(() => {}, 60_000);\n`,
};
const INSTALL = `for name in decimal.js vitest zod; do mkdir -p node_modules/$name/lib
  for n in $(seq 80); do echo "export const part = $n;" > node_modules/$name/lib/part-$n.js; done; done`;

/** A failing check, a wrong turn that is rolled back, a rename, an install and a commit. It ends by asking to apply. */
async function fixCheckout(coder) {
  const path = "src/cart.ts";
  const exec = (command) => coder.run("shell.exec", { command });
  await coder.read(path);
  await coder.submit("web.search", { query: "coupon rounding", fail: 1, retryable: true });
  await exec("git checkout -qb fix-coupons");
  await coder.write("test/cart.test.ts", CART_TEST);
  await exec("sh check.sh");
  await exec("sed -i '/coupon/d' src/cart.ts");
  await coder.rollBackTo((await coder.checkpoints()).at(-1));
  await coder.run("fs.edit", { path, old: "item.price,", new: "item.price * item.quantity," });
  await coder.run("fs.edit", { path, old: "sum - coupon.amount", new: "Math.max(0, sum - coupon.amount)" });
  await coder.run("fs.move", { from: "src/legacy.ts", to: "src/tax.ts" });
  await coder.submit("fs.read", { path: "missing.ts" });
  await exec(INSTALL);
  await exec("sh check.sh");
  await exec(`git add . && ${GIT} commit -qm 'Keep a total from going below zero'`);
  await coder.call("cost.record", { plan: coder.id, amount: 1.25, label: "code review" });
  await coder.call("plan.apply", { id: coder.id });
}

/** A server that keeps running, and a host that is refused. */
async function previewShop(previewer) {
  await previewer.run("fs.edit", { path: "package.json", old: "{}", new: '{ "decimal.js": "^10.4.0" }' });
  await outputUntil(previewer, await start(previewer, "node serve.js"), "Listening");
  await previewer.run("shell.exec", { command: "curl -sS https://fonts.test/inter.css" });
}

/** Refusals, a grant that then decides a call, and a call that waits. */
async function answerCustomers(daemon, support) {
  for (const table of ["orders", "users"]) await support.submit("db.drop", { table });
  const mail = await support.submit("mail.send", {
    to: "ada@example.com",
    body: "Hello Ada,\nwe are on it.",
  });
  await daemon.call("approval.decide", { id: mail.approval, decision: "approve", remember: "session" });
  await support.ended(mail);
  await support.submit("mail.send", { to: "bob@example.com", body: "Hello Bob,\nyour parcel has left." });
  await support.submit("pay.refund", { order: "A-1042", amount: 129.9, currency: "USD" });
}

/** One plan is applied. Another is applied in part, and stays open. */
async function editHandbook(daemon, handbook) {
  const proofreader = await agentIn(daemon, handbook, { name: "proofreader", max_cost: 1 });
  await proofreader.run("fs.edit", { path: "index.md", old: "recieve", new: "receive" });
  await proofreader.apply();
  const editor = await agentIn(daemon, handbook, { name: "policy-update", max_cost: 1 });
  await editor.run("fs.edit", { path: "returns.md", old: "14 days", new: "30 days" });
  await editor.run("fs.edit", { path: "shipping.md", old: "on weekdays", new: "from Monday to Saturday" });
  await daemon.call("plan.apply", { id: editor.id, paths: ["returns.md"] });
  return { proofreader, editor };
}

async function wrapWriter(daemon, handbook) {
  await daemon.cli(["wrap", "--detach", "--max-cost", "3", "--", "node", "writer.mjs"], { cwd: handbook });
  const [{ plan }] = (await daemon.call("wrap.list")).runs;
  await until(async () => (await daemon.call("cost.report", { plan })).models?.[0].requests === 3);
  await until(async () => (await daemon.call("plan.diff", { id: plan })).patch.includes("coupons"));
  return plan;
}

export async function startFullNight() {
  const provider = await startProvider((turn) => turn.answer({ usage: { input: 42_000, output: 1800 } }));
  const model_prices = { "writer-large": { input: 3, output: 15 } };
  const config = { max_daily_cost: 20, models: provider.models, model_prices };
  const daemon = await startOffline({ tools: TOOLS, config });
  await provider.setKey(daemon);
  const root = scratch(FILES);
  const [shop, handbook] = [join(root, "shop"), join(root, "handbook")];
  for (const project of [shop, handbook])
    sh(project, `${GIT} init -q . && git add . && ${GIT} commit -qm Begin`);

  // The crash comes first, since it would end the programs that are to be seen running.
  const thrifty = await daemon.profile({
    name: "team/thrifty",
    safety: { max_total_cost: 0.2, max_cost_per_plan: null },
  });
  const research = await agentIn(daemon, shop, { name: "market-research", max_cost: 5, profile: thrifty });
  const lost = await loseMail(daemon, research);
  for (const rival of ["Acme", "Globex", "Initech", "Umbrella"])
    await research.submit("web.search", { query: `${rival} prices` });

  const { proofreader, editor } = await editHandbook(daemon, handbook);
  const coder = await agentIn(daemon, shop, { name: "checkout-fix", max_cost: 5 });
  await fixCheckout(coder);
  const previewer = await agentIn(daemon, shop, { name: "preview", max_cost: 2 });
  await previewShop(previewer);
  const support = await daemon.agent({
    name: "support-desk",
    max_cost: 10,
    profile: await daemon.profile(SUPPORT_PROFILE),
  });
  await answerCustomers(daemon, support);
  const wrapped = await wrapWriter(daemon, handbook);
  return { daemon, research, lost, proofreader, editor, coder, previewer, support, wrapped };
}
