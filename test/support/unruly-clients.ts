// Clients that misbehave on purpose, and a measure of the memory that they cost the daemon.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createConnection } from "node:net";
import { onTestFinished } from "vitest";
import WebSocket from "ws";

/** Returns a function that gives the growth of the daemon's peak memory since this call, in MB. */
export function watchMemory({ pid }) {
  const peakMb = () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "latin1"))[1]) / 1024;
  const before = peakMb();
  return () => Math.round(peakMb() - before);
}

/** A WebSocket whose `burst` leaves in one write. It keeps its answers as text. */
export async function burstingSocket(daemon, token) {
  const socket = new WebSocket(daemon.url, { headers: { authorization: `Bearer ${token}` } });
  onTestFinished(() => socket.terminate());
  const answers = [];
  socket.on("message", (data) => answers.push(`${data.subarray(0, 300)}`)).on("error", () => {});
  const [[{ socket: stream }]] = await Promise.all([once(socket, "upgrade"), once(socket, "open")]);
  const burst = (length, frameFor) => {
    stream.cork();
    for (let n = 0; n < length; n++) socket.send(JSON.stringify(frameFor(n)));
    stream.uncork();
  };
  return { socket, stream, answers, burst };
}

/** A TCP connection that sends `text`, and collects the answer in `heard` unless it is paused. */
export async function tcp({ port }, text = "") {
  const socket = Object.assign(createConnection(port, "127.0.0.1"), { heard: "" });
  onTestFinished(() => socket.destroy());
  socket.on("error", () => {});
  socket.on("data", (chunk) => {
    socket.heard += chunk;
  });
  await once(socket, "connect");
  socket.write(text);
  return socket;
}

/** The head of an HTTP request. */
export function httpHead({ port }, line, headers = {}) {
  const fields = Object.entries({ host: `127.0.0.1:${port}`, ...headers }).map((field) => field.join(": "));
  return [`${line} HTTP/1.1`, ...fields, "", ""].join("\r\n");
}

export const mcpHeaders = (token) => ({
  authorization: `Bearer ${token}`,
  "content-type": "application/json",
  accept: "application/json, text/event-stream",
});
