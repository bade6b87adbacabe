// `npm run demo [-- DIR]`: a real daemon in a scratch home, and a scripted agent that is allowed, refused and made to wait.
import { resolve } from "node:path";
import { fixABug } from "./fix-a-bug.ts";
import { readRepository } from "./read-repository.ts";
import { runAServer } from "./run-a-server.ts";
import { heading, openTheatre } from "./theatre.ts";
import { wrapAnAgent } from "./wrap-an-agent.ts";

const [given] = process.argv.slice(2);
// npm runs scripts in the checkout, and says where it was itself started.
const repository = given
  ? resolve(process.env.INIT_CWD ?? ".", given)
  : resolve(import.meta.dirname, "../..");

await using theatre = await openTheatre();
await readRepository(theatre, repository);
await fixABug(theatre);
await runAServer(theatre);

heading("What the operator sees afterwards");
await theatre.cli("status");
await theatre.cli("cost", "--by", "tool");
await theatre.cli("audit", "verify");

await wrapAnAgent(theatre);
