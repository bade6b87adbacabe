import { connect, type Job, ToolwardError } from "toolward/client";

const client = await connect();
const session = await client.call("session.create", { profile: "auto" });
const plan = await client.call("plan.create", { session: session.id });
const job: Job = await client.run({ plan: plan.id, tool: "words", input: { text: "one two" } });
// @ts-expect-error The params are typed, and these lack their id.
const error = await client.call("job.get", {}).catch((thrown: unknown) => thrown);
// @ts-expect-error So are the results.
job.state satisfies number;
console.log(job.output, error instanceof ToolwardError && error.kind);
client.close();
