import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/parts.css";
import "./styles/policy.css";
import "./styles/views.css";
import "./styles/report.css";
import "./styles/audit.css";
import { render } from "preact";
import { App } from "./app.tsx";
import { connectPage } from "./live.ts";
import { linkCode } from "./login.ts";
import { notifyWhileAway } from "./notifications.ts";

// A link that is pasted into an open page changes only the fragment.
addEventListener("hashchange", () => linkCode() && location.reload());
render(<App />, document.body);
notifyWhileAway();
void connectPage();
