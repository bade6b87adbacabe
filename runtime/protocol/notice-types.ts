/** The events that someone who is away is told of. */
export const NOTICE_TYPES = ["approval.requested", "budget.warning", "breaker.tripped", "job.unknown"];
