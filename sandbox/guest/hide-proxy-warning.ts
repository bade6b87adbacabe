// Preloaded into every Node in a jail, of whatever version. It drops one warning that only the jail's settings cause.
if (process.version.startsWith("v22.")) {
  for (const print of process.listeners("warning")) {
    process.off("warning", print).on("warning", (warning: NodeJS.ErrnoException) => {
      if (warning.code !== "UNDICI-EHPA") print(warning);
    });
  }
}
