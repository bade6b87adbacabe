// Checks promise P2, that caps hold, by recomputing all spending from the log with the campaign's own prices.
import { TOOLS } from "../driver/tools.ts";
import { isEnd, micros, ofType, subjectOf } from "./indexed.ts";

const priceOf = (tool) => micros(TOOLS[tool]?.cost ?? 0);

export function checkMoney(facts, hold) {
  for (const id of Object.keys(facts.account.jobs))
    hold(facts.eventsOfJob(id).filter(isEnd).length === 1, `${id} did not end exactly once`);
  for (const job of facts.jobs) {
    hold(fairCharges(job).includes(micros(job.cost)), `${job.id} (${job.tool}) was charged ${job.cost}`);
  }
  const committed = replay(facts, hold);
  const { sessions, plans, status } = facts.account;
  const whole = { id: "day", spent: status.spend.total, held: status.spend.held };
  for (const { id, spent, held } of [whole, ...Object.values(sessions), ...Object.values(plans)]) {
    const due = committed.get(id) ?? 0;
    hold(
      micros(spent) === due && held === 0,
      `${id} has ${spent} spent and ${held} held, and owes ${due / 1e6}`,
    );
  }
}

function fairCharges({ tool, state, attempts, input, effects }) {
  const full = attempts * priceOf(tool);
  if (tool === "metered" && state === "succeeded") return [micros(input.usd)];
  const charges = tool === "metered" && attempts > 0 ? [full, micros(input.usd)] : [full];
  // A cancel can come between the admission and the start.
  const mayNotHaveStarted = state === "cancelled" && !effects.some(({ attempt }) => attempt === attempts);
  return mayNotHaveStarted ? [...charges, full - priceOf(tool)] : charges;
}

/**
 * Checks each admission, and each refusal for cost.
 * Returns the spent and held money by plan, session and day.
 */
function replay({ events, account, before, sessions, plans, costs, lifeOf }, hold) {
  const committed = new Map([["day", micros(before.spent)]]);
  const books = new Map();
  const amounts = new Map(costs.map(({ label, amount }) => [label, micros(amount)]));

  for (const event of events) {
    const { type, session, plan, job, context } = event;
    const caps = [
      [plan, plans[plan]?.tool_budget],
      [session, sessions[session]?.max_cost],
      ["day", lifeOf(event).max_daily_cost],
    ];
    const add = (amount) => {
      for (const [scope] of caps) committed.set(scope, (committed.get(scope) ?? 0) + amount);
    };
    if (type === "cost.recorded") add(amounts.get(context.label) ?? 0);
    if (!account.jobs[job]) continue;

    // A subject that checks its own jobs also checks that the log has the right holds for them.
    const price = subjectOf({ plans }, event) ? micros(context.cost ?? 0) : priceOf(account.jobs[job].tool);
    const book = books.get(job) ?? { held: 0, spent: 0 };
    const set = (next) => {
      add(next.held + next.spent - book.held - book.spent);
      books.set(job, next);
    };
    const passed = caps.find(([scope, cap]) => (committed.get(scope) ?? 0) - book.held + price > micros(cap));
    if (type === "job.admitted" || type === "job.queued") {
      hold(!passed, `event ${event.seq} admits ${job} past the cap of ${passed?.join(", ")}`);
      set({ ...book, held: price });
    } else if (event.result === "denied" && context.code === "budget_exceeded")
      hold(passed, `event ${event.seq} refuses ${job} though every cap has room: a hold has leaked`);
    if (type === "approval.requested") set({ ...book, held: 0 });
    if (type === "job.attempt_failed") set({ held: 0, spent: book.spent + price });
    if (isEnd(event)) set({ held: 0, spent: micros(account.jobs[job].cost) });
  }

  const recorded = Map.groupBy(ofType(events, "cost.recorded"), ({ context }) => context.label);
  for (const { label } of costs)
    hold(recorded.get(label)?.length === 1, `the cost ${label} was not recorded exactly once`);
  return committed;
}
