// Preloaded into a daemon in place of DNS, so that no test asks a real name server. A name under `.test` leads to
// the loopback, and no other name exists.
require("node:dns/promises").lookup = async (name) => {
  if (name.endsWith(".test")) return [{ address: "127.0.0.1", family: 4 }];
  throw Object.assign(new Error(`getaddrinfo ENOTFOUND ${name}`), { code: "ENOTFOUND" });
};
