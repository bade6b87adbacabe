// An OTLP receiver on loopback, which decodes what arrives in either encoding.
import { gunzipSync } from "node:zlib";
import { until } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";

/** A protobuf message's fields by number, each a list of numbers or of buffers. */
function fieldsOf(bytes) {
  const fields = {};
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      if (bytes[at++] < 128) return value;
    }
  };
  const take = (length) => {
    at += length;
    return bytes.subarray(at - length, at);
  };
  const readers = { 0: varint, 1: () => take(8), 2: () => take(varint()), 5: () => take(4) };
  while (at < bytes.length) {
    const tag = varint();
    fields[tag >> 3] = [...(fields[tag >> 3] ?? []), readers[tag & 7]()];
  }
  return fields;
}

function protobufAttributes(pairs = []) {
  return Object.fromEntries(
    pairs.map(fieldsOf).map(({ 1: [key], 2: [value] }) => {
      const { 1: text, 2: bool, 3: int, 4: double } = fieldsOf(value);
      return [`${key}`, text?.[0].toString() ?? int?.[0] ?? double?.[0].readDoubleLE() ?? bool[0] === 1];
    }),
  );
}

function fromProtobuf(body) {
  const { 1: resource, 2: scopes } = fieldsOf(fieldsOf(body)[1][0]);
  return fieldsOf(scopes[0])[2]
    .map(fieldsOf)
    .map((span) => ({
      trace: span[1][0].toString("hex"),
      id: span[2][0].toString("hex"),
      state: span[3]?.[0].toString(),
      parent: span[4]?.[0].toString("hex"),
      name: `${span[5][0]}`,
      kind: span[6][0],
      times: [7, 8].map((field) => Number(span[field][0].readBigUInt64LE() / 1_000_000n)),
      attributes: protobufAttributes(span[9]),
      status: fieldsOf(span[15][0])[3]?.[0] ?? 0,
      resource: protobufAttributes(fieldsOf(resource[0])[1]),
    }));
}

function fromJson(body) {
  const attributesOf = ({ attributes }) =>
    Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
  const [{ resource, scopeSpans }] = JSON.parse(body).resourceSpans;
  return scopeSpans[0].spans.map((span) => ({
    trace: span.traceId,
    id: span.spanId,
    parent: span.parentSpanId,
    name: span.name,
    attributes: attributesOf(span),
    resource: attributesOf(resource),
  }));
}

/** It keeps the spans of each request that it answers with 200. A `status` of 0 means no answer. */
export async function startReceiver() {
  const receiver = { status: 200, spans: [], batches: [], text: "" };
  function receive({ headers, body: sent }, response) {
    const body = headers["content-encoding"] === "gzip" ? gunzipSync(sent) : sent;
    const spans = (headers["content-type"] === "application/json" ? fromJson : fromProtobuf)(body);
    receiver.text += body;
    receiver.batches.push(spans);
    if (receiver.status === 200) receiver.spans.push(...spans);
    if (receiver.status) response.writeHead(receiver.status, { "retry-after": "3600" }).end();
  }
  const { url, requests } = await startServer({ "/v1/traces": receive, "/own/path": receive });
  const spanOf = ({ id }) =>
    until(() => receiver.spans.find(({ attributes }) => attributes["toolward.job.id"] === id));
  return Object.assign(receiver, { url, requests, spanOf });
}
