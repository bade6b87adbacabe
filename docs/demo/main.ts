// `npm run demo [-- DIR]`: a real daemon in a scratch home, and scripted agents that are allowed, refused and made to wait.
import { resolve } from "node:path";
import { heading, openDemo } from "./demo.ts";
import { fixABug } from "./fix-a-bug.ts";
import { readRepository } from "./read-repository.ts";
import { runAServer } from "./run-a-server.ts";
import { wrapAnAgent } from "./wrap-an-agent.ts";

const [given] = process.argv.slice(2);
// npm runs scripts in the checkout, and says where it was itself started.
const repository = given
  ? resolve(process.env.INIT_CWD ?? ".", given)
  : resolve(import.meta.dirname, "../..");

await using demo = await openDemo();
await readRepository(demo, repository);
await fixABug(demo);
await runAServer(demo);

heading("What the operator sees afterwards");
await demo.cli("status");
await demo.cli("cost", "--by", "tool");
await demo.cli("audit", "verify");

await wrapAnAgent(demo);
