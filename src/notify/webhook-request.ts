// Builds and sends one webhook request. Slack shows its `text`, and the signature follows Standard Webhooks.

import { createHmac } from "node:crypto";
import { messageOf } from "../../runtime/base/errors.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import type { WebhookConfig } from "../../runtime/config/webhook-config.ts";
import type { EventView } from "../../runtime/protocol/shapes.ts";
import { NotConnected, outwardFetch } from "../../sandbox/net/outward-fetch.ts";
import { noticeOf } from "../text/notices.ts";

export interface WebhookMessage {
  /** The same in every attempt, so that a receiver can drop a repeat. */
  id: string;
  body: string;
}

/** Escapes text from a tool, so that Slack cannot take it for a mention or a disguised link. */
const slackEscaped = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export function messageAbout(events: EventView[], page: string): WebhookMessage {
  const lines = events.map((event) => {
    const { title, body } = noticeOf(event);
    return `*${title}* in ${event.plan}. ${slackEscaped(body)}`;
  });
  const text = [...lines, page].join("\n");
  return {
    id: `msg_${events.at(-1)?.hash.slice(0, 32)}`,
    body: JSON.stringify({ text, mrkdwn: true, unfurl_links: false, events }),
  };
}

function signature(secret: string, signed: string): string {
  const key = secret.startsWith("whsec_") ? Buffer.from(secret.slice("whsec_".length), "base64") : secret;
  return `v1,${createHmac("sha256", key).update(signed).digest("base64")}`;
}

/**
 * Resolves with the problem, or undefined on success. A problem never names the URL, which may be a secret.
 */
export async function post(
  { url, secret }: WebhookConfig,
  { id, body }: WebhookMessage,
  stopped: AbortSignal,
): Promise<string | undefined> {
  const timestamp = `${Math.floor(Date.now() / 1000)}`;
  const headers = {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    ...(secret && { "webhook-signature": signature(secret, `${id}.${timestamp}.${body}`) }),
  };
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new Error("no answer in time")), LIMITS.webhook_timeout_ms);
  try {
    const signal = AbortSignal.any([stopped, late.signal]);
    const response = await outwardFetch(url, { method: "POST", headers, body, signal });
    await response.body?.cancel();
    return response.ok ? undefined : `HTTP ${response.status}`;
  } catch (error) {
    if (error instanceof NotConnected) return error.code;
    return ((error as Error).cause as NodeJS.ErrnoException | undefined)?.code ?? messageOf(error);
  } finally {
    clearTimeout(timer);
  }
}
