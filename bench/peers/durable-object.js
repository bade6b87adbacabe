// Runs in workerd: an echo with one durable row before it and one after. workerd holds the answer until they are on disk.
import { DurableObject } from "cloudflare:workers";

export class Echo extends DurableObject {
  fetch() {
    this.ctx.storage.sql.exec("CREATE TABLE IF NOT EXISTS log (entry TEXT)");
    const [client, server] = Object.values(new WebSocketPair());
    server.accept();
    server.addEventListener("message", ({ data }) => {
      const { id, params } = JSON.parse(data);
      this.ctx.storage.sql.exec("INSERT INTO log VALUES (?)", data);
      const answer = JSON.stringify({ jsonrpc: "2.0", id, result: params });
      this.ctx.storage.sql.exec("INSERT INTO log VALUES (?)", answer);
      server.send(answer);
    });
    return new Response(null, { status: 101, webSocket: client });
  }
}

export default { fetch: (request, { ECHO }) => ECHO.getByName("echo").fetch(request) };
