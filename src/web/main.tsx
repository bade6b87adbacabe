import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/parts.css";
import "./styles/review.css";
import "./styles/policy.css";
import "./styles/sessions.css";
import "./styles/inbox.css";
import "./styles/report.css";
import "./styles/audit.css";
import "./styles/plan.css";
import "./styles/terminal.css";
import { render } from "preact";
import { App } from "./app.tsx";
import { connection, connectPage, endConnection } from "./live.ts";
import { followLogins } from "./login.ts";
import { notifyWhileAway } from "./notifications.ts";

followLogins(
  () => connection.value.state !== "ended",
  () => endConnection("This browser was signed out in another tab."),
);
render(<App />, document.body);
notifyWhileAway();
void connectPage();
