// These values are tried without a daemon, so that a mistake cannot send anything to the default address.
import { afterEach, expect, test, vi } from "vitest";
import { traceSettings } from "../../src/traces/settings.ts";

afterEach(() => vi.unstubAllEnvs());

function settingsFor(variables) {
  for (const name of Object.keys(process.env)) if (name.startsWith("OTEL_")) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(`OTEL_${name}`, value);
  return traceSettings();
}

const ON = { EXPORTER_OTLP_ENDPOINT: "https://collector.example/otlp" };

test("traces are off unless they are asked for", () => {
  const off = [
    {},
    { SERVICE_NAME: "a" },
    { EXPORTER_OTLP_ENDPOINT: " " },
    { ...ON, TRACES_EXPORTER: "none" },
    { ...ON, SDK_DISABLED: "TRUE" },
  ];
  expect(off.map(settingsFor)).toEqual(off.map(() => undefined));
  expect(settingsFor(ON).url.href).toBe("https://collector.example/otlp/v1/traces");
  expect(settingsFor({ TRACES_EXPORTER: "console, otlp" }).url.href).toBe("http://localhost:4318/v1/traces");
  const { sampling } = settingsFor({ ...ON, TRACES_SAMPLER: "parentbased_always_off" });
  expect(sampling).toEqual({ ratio: 0, followsCaller: true });
});

test.each([
  ["EXPORTER_OTLP_ENDPOINT", "collector:4318"],
  ["EXPORTER_OTLP_TRACES_ENDPOINT", "/v1/traces"],
  ["TRACES_EXPORTER", "zipkin"],
  ["TRACES_SAMPLER", "xray"],
  ["TRACES_SAMPLER_ARG", "10%"],
])("a bad OTEL_%s is named, and gives way to no default", (name, value) => {
  expect(() => settingsFor({ ...ON, TRACES_SAMPLER: "traceidratio", [name]: value })).toThrow(
    `OTEL_${name} is "${value}"`,
  );
});

test("a bad address is named without its keys", () => {
  expect(() => settingsFor({ EXPORTER_OTLP_ENDPOINT: "me:key@host:4318?key=a" })).toThrow(
    'is "…@host:4318?…"',
  );
});
