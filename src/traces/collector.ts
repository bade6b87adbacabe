import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import type { ReadableSpan, SpanExporter } from "@opentelemetry/sdk-trace";
import { outwardAgent } from "../../sandbox/net/outward-agent.ts";
import { proxyFor } from "../../sandbox/net/outward-socket.ts";
import type { TraceSettings } from "./settings.ts";

export interface ExportFailure {
  problem: string;
  /** The collector answered with a status after which OTLP forbids another try. */
  isRefusal: boolean;
}

/** The user's collector. The exporter takes headers, timeout, compression and certificates from the environment. */
export class Collector {
  readonly #exporter: SpanExporter;

  constructor({ url, protocol }: TraceSettings) {
    const Exporter = protocol === "http/json" ? JsonExporter : ProtobufExporter;
    const defaultPort = url.protocol === "https:" ? 443 : 80;
    const throughProxy = () => Object.assign(outwardAgent(url), { protocol: url.protocol, defaultPort });
    this.#exporter = new Exporter({ url: url.href, httpAgentOptions: proxyFor(url) && throughProxy });
  }

  send(spans: ReadableSpan[]): Promise<ExportFailure | undefined> {
    return new Promise((resolve) =>
      this.#exporter.export(spans, ({ error }) => {
        const { code, message } = Object(error);
        const isRefusal = typeof code === "number";
        resolve(error && { problem: isRefusal ? `HTTP ${code}` : (code ?? message), isRefusal });
      }),
    );
  }
}
