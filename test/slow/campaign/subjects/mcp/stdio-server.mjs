// A gated MCP server, for the jail. It posts each message to the campaign's server, which does the work, so that the
// campaign sees each effect. A call can tell it to die between the effect and the answer.
import { request } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

createInterface(process.stdin).on("line", (line) => {
  request(process.argv[2], { method: "POST", agent: false }, async (response) => {
    const answer = await text(response);
    if (JSON.parse(line).params?.arguments?.server === "dies") process.kill(process.pid, "SIGKILL");
    if (answer) console.log(answer);
  }).end(line);
});
