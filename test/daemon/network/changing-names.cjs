// Preloaded into a daemon in place of DNS. The lookup that is checked makes the file `asked` in LOOKUP_FOLDER, waits
// for the file `answer`, and gives 127.0.0.1. A second lookup, as a connection would make, gives 127.0.0.2.
const dns = require("node:dns");
const { existsSync, writeFileSync } = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");

const { LOOKUP_FOLDER } = process.env;
dns.promises.lookup = async () => {
  writeFileSync(`${LOOKUP_FOLDER}/asked`, "");
  while (!existsSync(`${LOOKUP_FOLDER}/answer`)) await sleep(10);
  return [{ address: "127.0.0.1", family: 4 }];
};

const { lookup } = dns;
dns.lookup = (name, ...rest) => lookup(name.endsWith(".test") ? "127.0.0.2" : name, ...rest);
