import {
  Bell,
  BellOff,
  Gauge,
  Inbox,
  ListChecks,
  LogOut,
  ScrollText,
  Sunrise,
  Wrench,
  X,
} from "lucide-preact";
import { useEffect, useErrorBoundary } from "preact/hooks";
import { messageOf } from "../../runtime/base/errors.ts";
import type { StatusView } from "../../runtime/protocol/shapes.ts";
import { configWarnings } from "../text/config.ts";
import { act, message, say } from "./actions.ts";
import { address } from "./address.ts";
import { client, connection } from "./live.ts";
import { signOut } from "./login.ts";
import { isNotifying, toggleNotifications } from "./notifications.ts";
import { Action, ErrorBanner, Loaded } from "./parts/basics.tsx";
import { Line } from "./parts/text.tsx";
import { ofType, type Query, useQuery } from "./query.ts";
import { AuditScreen } from "./views/audit/audit.tsx";
import { InboxScreen } from "./views/inbox/inbox.tsx";
import { OverviewScreen } from "./views/overview/overview.tsx";
import { PlanScreen } from "./views/plan/plan.tsx";
import { PlansScreen } from "./views/plan/plans.tsx";
import { PolicyScreen } from "./views/policy/policy.tsx";
import { ReportScreen } from "./views/report/report.tsx";

const SCREENS = [
  { path: "inbox", title: "Inbox", Icon: Inbox },
  { path: "overview", title: "Overview", Icon: Gauge },
  { path: "plans", title: "Plans", Icon: ListChecks },
  { path: "report", title: "Report", Icon: Sunrise },
  { path: "audit", title: "Audit", Icon: ScrollText },
  { path: "policy", title: "Policy", Icon: Wrench },
];

export function App() {
  const now = connection.value;
  if (now.state === "online" || now.state === "offline") return <Shell />;
  return (
    <main class="gate">
      <img src="/icon.svg" alt="" width="44" height="44" />
      <h1>{now.state === "ended" ? "Log in to Toolward" : "Toolward"}</h1>
      <p role="status">{now.state === "ended" ? now.why : "Connecting to the daemon…"}</p>
      {now.state === "ended" && (
        <p>
          For a new link, run <code class="chip">toolward ui</code>
        </p>
      )}
    </main>
  );
}

function Screen({ screen, status }: { screen: string; status: Query<StatusView> }) {
  const [, id, tab] = address.value.path;
  const [error, retry] = useErrorBoundary();
  if (error) return <ErrorBanner error={messageOf(error)} retry={retry} />;
  if (screen === "overview")
    return <Loaded query={status}>{(value) => <OverviewScreen status={value} />}</Loaded>;
  if (screen === "plans") return id ? <PlanScreen key={id} id={id} tab={tab} /> : <PlansScreen />;
  if (screen === "report") return <ReportScreen />;
  if (screen === "audit") return <AuditScreen head={status.value?.audit} />;
  if (screen === "policy") return <PolicyScreen tab={id} />;
  return <InboxScreen />;
}

function Shell() {
  const status = useQuery(() => client.call("status"), [], { on: () => true, every_ms: 5000, gap_ms: 300 });
  const unknown = useQuery(() => client.call("unknown_job.list", { limit: 1 }), [], {
    on: ofType("job.unknown", "job.resolved"),
  });
  const waiting = (status.value?.approvals.pending ?? 0) + (unknown.value?.total ?? 0);
  const { path: screen = "inbox", title = "Inbox" } =
    SCREENS.find(({ path }) => path === address.value.path[0]) ?? {};
  const isOnline = connection.value.state === "online";
  useEffect(() => {
    document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${title} · Toolward`;
  }, [waiting, title]);

  return (
    <div class="shell">
      <header class="side">
        <a class="brand" href="#/overview">
          <img src="/icon.svg" alt="" width="22" height="22" />
          Toolward
        </a>
        <nav aria-label="Views">
          {SCREENS.map(({ path, title, Icon }) => (
            <a key={path} href={`#/${path}`} aria-current={path === screen ? "page" : undefined}>
              <Icon size={16} />
              {title}
              {path === "inbox" && waiting > 0 && <span class="count">{waiting}</span>}
            </a>
          ))}
        </nav>
        <LastMessage />
        <div class="side-foot">
          <span class={`state ${isOnline ? "good" : "bad"}`}>{isOnline ? "Live" : "Offline"}</span>
          <button
            type="button"
            class="icon"
            title="Notify me while I am away"
            aria-pressed={isNotifying.value}
            onClick={toggleNotifications}
          >
            {isNotifying.value ? <Bell size={16} /> : <BellOff size={16} />}
          </button>
          <button type="button" class="icon" title="Sign out" onClick={() => act(signOut)}>
            <LogOut size={16} />
          </button>
        </div>
      </header>
      <main>
        {!isOnline && (
          <p class="banner warn" role="alert">
            The daemon is offline, so this may be out of date. The page will catch up when it is back.
          </p>
        )}
        {status.value?.paused && (
          <p class="banner warn">
            Everything is paused: running jobs finish, and new ones queue.
            <Action run={() => client.call("daemon.resume")}>Resume</Action>
          </p>
        )}
        {status.value?.unrestored?.map(({ plan, reason }) => (
          <p key={plan} class="banner warn" role="alert">
            <span>
              <Line text={reason} />
            </span>
            <Action run={() => client.call("plan.restore", { id: plan })}>Try again</Action>
          </p>
        ))}
        {configWarnings(status.value?.config).map((warning) => (
          <p key={warning} class="banner warn" role="alert">
            <Line text={warning} />
          </p>
        ))}
        {status.value?.mcp_servers
          .filter(({ state }) => state === "needs_login")
          .map(({ name }) => (
            <p key={name} class="banner warn" role="alert">
              <span>
                The MCP server {name} needs a login. Run <code class="chip">toolward mcp login {name}</code>
              </span>
            </p>
          ))}
        <Screen key={screen} screen={screen} status={status} />
      </main>
    </div>
  );
}

/** Its place is in the frame around the view, where it cannot lie over one of the view's buttons. */
function LastMessage() {
  const shown = message.value;
  return (
    <div class="messages" role="status">
      {shown && (
        <p class={`message ${shown.isError ? "bad" : "info"}`}>
          <Line text={shown.text} />
          <button type="button" class="icon" title="Dismiss" onClick={() => say(undefined)}>
            <X size={14} />
          </button>
        </p>
      )}
    </div>
  );
}
