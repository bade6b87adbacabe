// Sends notices to the user's webhook. They are read from the stored audit log, so no job waits for the
// webhook, and a restart loses no notice.

import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { backoffMs } from "../../runtime/base/backoff.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import type { WebhookConfig } from "../../runtime/config/webhook-config.ts";
import { NOTICE_TYPES } from "../../runtime/protocol/events.ts";
import { eventJson } from "../../runtime/store/audit/chain.ts";
import type { Store } from "../../runtime/store/store.ts";
import { messageAbout, post, type WebhookMessage } from "./webhook-request.ts";

/** Slack accepts one message a second. */
const PACE_MS = 1000;
const RESEND_BACKOFF = { first_ms: PACE_MS, longest_ms: LIMITS.webhook_backoff_ms };
const WINDOW_EVENTS = 10_000;

/** Call this before the daemon recovers its jobs, so that the events of recovery are sent too. */
export async function startWebhook(
  store: Store,
  log: Logger,
  webhook: WebhookConfig | null | undefined,
  page: string,
): Promise<Disposable> {
  // A newly configured webhook starts at the end of the log, and is not sent older events.
  const start = await store.readers.resume("webhook", store.audit.head.seq, Boolean(webhook));

  const stop = new AbortController();
  if (webhook) {
    follow(store, log, webhook, page, start, stop.signal).catch((err) => {
      if (!stop.signal.aborted) log.error({ err }, "the webhook has stopped");
    });
  }
  return { [Symbol.dispose]: () => stop.abort() };
}

async function follow(
  store: Store,
  log: Logger,
  webhook: WebhookConfig,
  page: string,
  start: number,
  signal: AbortSignal,
) {
  for (let after = start; ; ) {
    const through = Math.min(store.audit.head.seq, after + WINDOW_EVENTS);
    const rows = store.readers.eventsOfTypes(NOTICE_TYPES, after, through, LIMITS.webhook_notices);
    const last = rows.at(-1);
    after = last?.seq ?? through;
    if (last) {
      const events = rows.map((row) => JSON.parse(eventJson(row)));
      const problem = await deliver(log, webhook, messageAbout(events, page), signal);
      await store.commitEventually(() => {
        store.readers.move("webhook", last.seq);
        if (!problem) return;
        const context = { events: rows.map(({ seq }) => seq), attempts: webhook.attempts };
        store.audit.append("webhook.failed", {}, { result: "warning", reason: problem, context });
      });
    }
    await sleep(last || through === store.audit.head.seq ? PACE_MS : 0, undefined, { signal });
  }
}

/** Posts the message, with retries. Resolves with the last problem if every attempt failed. */
async function deliver(log: Logger, webhook: WebhookConfig, message: WebhookMessage, signal: AbortSignal) {
  for (let attempt = 1; ; attempt++) {
    const problem = await post(webhook, message, signal);
    if (problem) signal.throwIfAborted();
    if (!problem || attempt === webhook.attempts) return problem;
    log.warn({ attempt, problem }, "the webhook did not take a notice");
    await sleep(backoffMs(RESEND_BACKOFF, attempt), undefined, { signal });
  }
}
