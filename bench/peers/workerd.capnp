using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  services = [
    (name = "echo", worker = (
      modules = [(name = "echo.js", esModule = embed "durable-object.js")],
      compatibilityDate = "2026-01-01",
      bindings = [(name = "ECHO", durableObjectNamespace = "Echo")],
      durableObjectNamespaces = [(className = "Echo", uniqueKey = "echo", enableSql = true)],
      durableObjectStorage = (localDisk = "storage"),
    )),
    (name = "storage", disk = (writable = true)),
  ],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "echo")],
);
