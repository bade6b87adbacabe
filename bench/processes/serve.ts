// The child process of remote.ts. An error ends the process, which fails the call.
const functions = await import(process.argv[2] ?? "");

process.on("message", async ({ name, args }: { name: string; args: unknown[] }) => {
  process.send?.({ result: await functions[name](...args) });
});
process.on("disconnect", () => process.exit());
