import { Bot, Gauge, Inbox, ListChecks, ScrollText, Sunrise, Wrench } from "lucide-preact";
import { useEffect, useErrorBoundary } from "preact/hooks";
import { messageOf } from "../../runtime/base/errors.ts";
import type { StatusView } from "../../runtime/protocol/shapes.ts";
import { address } from "./address.ts";
import { Banners } from "./frame/banners.tsx";
import { LastMessage } from "./frame/last-message.tsx";
import { SideFoot } from "./frame/side-foot.tsx";
import { askStatus, client, connection } from "./live.ts";
import { ErrorBanner, Loaded } from "./parts/basics.tsx";
import { ofType, type Query, useQuery } from "./query.ts";
import { AuditScreen } from "./views/audit/audit.tsx";
import { InboxScreen } from "./views/inbox/inbox.tsx";
import { OverviewScreen } from "./views/overview/overview.tsx";
import { PlanScreen } from "./views/plan/plan.tsx";
import { PlansScreen } from "./views/plan/plans.tsx";
import { PolicyScreen } from "./views/policy/policy.tsx";
import { ReportScreen } from "./views/report/report.tsx";
import { SessionScreen } from "./views/sessions/session.tsx";
import { SessionsScreen } from "./views/sessions/sessions.tsx";

/** The status is asked for this often even while nothing happens, so that a frozen daemon is soon noticed. */
const STATUS_MS = 1000;

const SCREENS = [
  { path: "inbox", title: "Inbox", Icon: Inbox },
  { path: "overview", title: "Overview", Icon: Gauge },
  { path: "sessions", title: "Sessions", Icon: Bot },
  { path: "plans", title: "Plans", Icon: ListChecks },
  { path: "report", title: "Report", Icon: Sunrise },
  { path: "audit", title: "Audit", Icon: ScrollText },
  { path: "policy", title: "Policy", Icon: Wrench },
];

export function App() {
  const now = connection.value;
  if (now.state !== "connecting" && now.state !== "ended") return <Shell />;
  return (
    <main class="gate">
      {/* The picture cannot be loaded while the daemon is down. */}
      <img
        src="/icon.svg"
        alt=""
        width="44"
        height="44"
        onError={({ currentTarget }) => currentTarget.toggleAttribute("hidden", true)}
      />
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
  if (screen === "sessions") return id ? <SessionScreen key={id} id={id} /> : <SessionsScreen />;
  if (screen === "plans") return id ? <PlanScreen key={id} id={id} tab={tab} /> : <PlansScreen />;
  if (screen === "report") return <ReportScreen />;
  if (screen === "audit") return <AuditScreen head={status.value?.audit} />;
  if (screen === "policy") return <PolicyScreen tab={id} />;
  return <InboxScreen status={status.value} />;
}

function Shell() {
  const status = useQuery(askStatus, [], { on: () => true, every_ms: STATUS_MS, gap_ms: 300 });
  const unknown = useQuery(() => client.call("unknown_job.list", { limit: 1 }), [], {
    on: ofType("job.unknown", "job.resolved"),
  });
  const waiting = (status.value?.approvals.pending ?? 0) + (unknown.value?.total ?? 0);
  const { path: screen = "inbox", title = "Inbox" } =
    SCREENS.find(({ path }) => path === address.value.path[0]) ?? {};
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
        <SideFoot />
      </header>
      <main>
        <Banners status={status.value} />
        <Screen key={screen} screen={screen} status={status} />
      </main>
    </div>
  );
}
