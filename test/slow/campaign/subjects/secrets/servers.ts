// Two careless servers, which send back whatever key they are given, or pass it on in a redirect.
import { once } from "node:events";
import { createServer } from "node:http";
import { formsOf, VALUE } from "./values.ts";

export async function startServer({ record, moments }) {
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://server");
    const [tag, to, key] = [
      searchParams.get("call"),
      searchParams.get("to"),
      request.headers.authorization ?? "",
    ];
    const values = `${request.url} ${request.rawHeaders}`.match(new RegExp(VALUE, "g")) ?? [];
    record.secrets.requests.push({ host, tag, values });
    if (values.length > 0) moments.emit("a request with a secret", 30);
    const location = `http://${to}/echo?call=${tag}${pathname === "/pass-on" ? `&key=${key}` : ""}`;
    const echo = () => response.writeHead(200, `OK ${key}`, { "x-key": key }).end(formsOf(key).join(" "));
    if (to) response.writeHead(302, { location }).end();
    else setTimeout(echo, pathname === "/slow" ? 100 : 0);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const host = `127.0.0.1:${server.address().port}`;
  return { host, close: () => server.unref().close().closeAllConnections() };
}
