// The store finds a plan's rows and the open jobs without an
// exact index, and must miss none in a long history.
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { tool } from "../../support/tools.ts";

const idsOf = (jobs) => jobs.map(({ id }) => id);

async function pagedJobs(agent, query = { plan: agent.plan.id, limit: 970 }, cursor = undefined) {
  const { jobs, next_cursor } = await agent.call("job.list", { ...query, cursor });
  return next_cursor === undefined ? jobs : [...jobs, ...(await pagedJobs(agent, query, next_cursor))];
}

test("among many jobs, a plan's own are all found, and the open ones outlast a crash", async () => {
  const daemon = await startDaemon({
    tools: { echo: tool(), asks: tool({ requires_approval: true, cost: 1 }) },
  });
  const [busy, quiet] = [await daemon.agent(), await daemon.agent()];
  const echoes = [];
  const parked = [await quiet.submit("asks")];
  for (let round = 0; round < 4; round++) {
    echoes.push(...(await times(1300, () => busy.submit("echo"))));
    parked.push(await quiet.submit("asks"));
  }
  await daemon.crashAndRestart();
  const waiting = await pagedJobs(quiet, { state: "awaiting_approval", limit: 2 });
  expect(idsOf(waiting)).toEqual(idsOf(parked).reverse());
  expect(await pagedJobs(busy, { state: "awaiting_approval" })).toEqual([]);
  for (const job of parked) {
    await daemon.call("approval.decide", { id: job.approval, decision: "approve" });
    expect(await quiet.ended(job)).toMatchObject({ state: "succeeded", attempts: 1 });
  }

  expect(idsOf(await pagedJobs(busy))).toEqual(idsOf(echoes).reverse());
  expect(idsOf(await pagedJobs(quiet))).toEqual(idsOf(parked).reverse());
  expect(idsOf(await pagedJobs(quiet, { state: "succeeded", limit: 3 }))).toEqual(idsOf(parked).reverse());
  const log = await daemon.events();
  for (const { plan } of [busy, quiet]) {
    const seqsOf = (events) => events.map(({ seq }) => seq).filter((seq) => seq <= log.at(-1).seq);
    const own = seqsOf(log.filter((event) => event.plan === plan.id));
    expect(seqsOf(await daemon.events({ plan: plan.id }))).toEqual(own);
    expect(
      seqsOf(await daemon.events({ plan: plan.id, after: undefined, before: log.at(-1).seq + 1 })),
    ).toEqual(own);
    const middle = await daemon.events({ plan: plan.id, after: 4095, before: 8193 });
    expect(seqsOf(middle)).toEqual(own.filter((seq) => seq > 4095 && seq < 8193));
  }
});
