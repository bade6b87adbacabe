/** The events that someone who is away is told of, and under what title. */
export const NOTICE_TITLES: Record<string, string> = {
  "approval.requested": "Approval needed",
  "budget.warning": "Budget warning",
  "breaker.tripped": "Session stopped",
  "job.unknown": "Outcome unknown",
  "plan.restore_failed": "Files half changed",
};

export const NOTICE_TYPES = Object.keys(NOTICE_TITLES);
