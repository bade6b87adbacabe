// Whether OpenTelemetry's variables ask for traces, and where to. The exporter reads the rest of them itself.
import { quote } from "../../runtime/base/errors.ts";

const PROTOCOLS = ["http/protobuf", "http/json"] as const;
const SAMPLER = /^(parentbased_)?(always_on|always_off|traceidratio)$/;

export interface TraceSettings {
  url: URL;
  protocol: (typeof PROTOCOLS)[number];
  /** The share of traces that is sent. With `followsCaller`, a caller's `traceparent` decides instead. */
  sampling: { ratio: number; followsCaller: boolean };
}

interface Variable {
  name: string;
  value: string;
}

/** The first of these variables that is set. By the standard, an empty one is not. */
function firstSet(...names: string[]): Variable | undefined {
  return names.map((name) => ({ name, value: process.env[name]?.trim() ?? "" })).find(({ value }) => value);
}

const otlpVariable = (key: string) =>
  firstSet(`OTEL_EXPORTER_OTLP_TRACES_${key}`, `OTEL_EXPORTER_OTLP_${key}`);

/** An address may have a key before its host, or in its query. */
const withoutKeys = (value: string): string => value.replace(/.*@/s, "…@").replace(/\?.*/s, "?…");

const badValue = ({ name, value }: Variable, wanted: string): Error =>
  new Error(`No traces are sent, because ${name} is ${quote(withoutKeys(value))}. Set it to ${wanted}.`);

/** A bad address never gives way to the default one, where something else may listen. */
function urlOf(endpoint: Variable | undefined): URL {
  if (!endpoint) return new URL("http://localhost:4318/v1/traces");
  const url = URL.parse(endpoint.value);
  if (url?.protocol !== "http:" && url?.protocol !== "https:")
    throw badValue(endpoint, "the collector's whole address, with http:// or https://");
  if (!endpoint.name.includes("TRACES")) url.pathname = url.pathname.replace(/\/?$/, "/v1/traces");
  return url;
}

function protocolOf(given: Variable | undefined): TraceSettings["protocol"] {
  if (!given) return "http/protobuf";
  const protocol = PROTOCOLS.find((known) => known === given.value.toLowerCase());
  if (!protocol) throw badValue(given, `${PROTOCOLS.join(" or ")}, and use the collector's port for HTTP`);
  return protocol;
}

function samplingOf(): TraceSettings["sampling"] {
  const [sampler, argument] = [firstSet("OTEL_TRACES_SAMPLER"), firstSet("OTEL_TRACES_SAMPLER_ARG")];
  if (!sampler) return { ratio: 1, followsCaller: true };
  const [, parentBased, kind] = SAMPLER.exec(sampler.value.toLowerCase()) ?? [];
  if (!kind)
    throw badValue(sampler, "always_on, always_off or traceidratio, with or without parentbased_ before it");
  const followsCaller = parentBased !== undefined;
  if (kind !== "traceidratio" || !argument) return { ratio: kind === "always_off" ? 0 : 1, followsCaller };
  const ratio = Number(argument.value);
  if (!(ratio >= 0 && ratio <= 1)) throw badValue(argument, "a number from 0 to 1");
  return { ratio, followsCaller };
}

/** Undefined unless traces are asked for. It throws if they are, and a variable has a value that cannot be followed. */
export function traceSettings(): TraceSettings | undefined {
  if (firstSet("OTEL_SDK_DISABLED")?.value.toLowerCase() === "true") return undefined;
  const [exporters, endpoint] = [firstSet("OTEL_TRACES_EXPORTER"), otlpVariable("ENDPOINT")];
  const names = exporters?.value.toLowerCase().split(/\s*,\s*/);
  if (names ? names.includes("none") : !endpoint) return undefined;
  if (exporters && !names?.includes("otlp")) throw badValue(exporters, "otlp or none");
  return { url: urlOf(endpoint), protocol: protocolOf(otlpVariable("PROTOCOL")), sampling: samplingOf() };
}
