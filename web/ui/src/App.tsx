import { LockKeyhole, Unplug } from "lucide-react";
import { lazy, Suspense, useEffect } from "react";
import { Link, Redirect, Route, Switch, useLocation } from "wouter";
import { HubError } from "./api/http";
import { useLive } from "./api/live";
import { useGroup, useStatus } from "./api/queries";
import type { Status } from "./api/schema";
import { baseName } from "./format";
import { Audit } from "./pages/Audit";
import { Board } from "./pages/Board";
import { Master } from "./pages/Master";
import { Overview } from "./pages/Overview";
import { Report } from "./pages/Report";
import { TaskPage } from "./pages/TaskPage";
import { Timeline } from "./pages/Timeline";
import { Empty, Hint, Loading, Problem } from "./parts/basics";
import { Boundary } from "./parts/Boundary";
import { Header } from "./parts/Header";
import { useArrival, useKeptFocus, useSingleClicks } from "./place";
import { usePreference } from "./state";
import { useWords } from "./words";

const Plan = lazy(() => import("./pages/Plan"));

export function App({ signInError }: { signInError?: Error }) {
  const w = useWords();
  const [theme] = usePreference("theme");
  const { data: status, error } = useStatus();
  useEffect(() => {
    document.documentElement.lang = w.locale;
    document.documentElement.dataset.theme = theme;
  }, [w, theme]);

  const signedOut = error instanceof HubError && error.status === 401;
  if (status && !signedOut) return <Dashboard status={status} answers={!(error instanceof HubError && error.status === 0)} />;
  return (
    <main className="gate">
      {signedOut && (
        <Empty icon={LockKeyhole} title={w.signIn} hint={w.signInHint} top>
          <Problem error={signInError ?? null} />
        </Empty>
      )}
      {error && !signedOut && <Empty icon={Unplug} title={w.reconnecting} hint={w.reconnectingHint} top />}
    </main>
  );
}

function Dashboard({ status, answers }: { status: Status; answers: boolean }) {
  const w = useWords();
  const [path] = useLocation();
  const connected = useLive(status.seq) && answers;
  const needed = useGroup("attention", {}, 1).data?.pages[0]?.total ?? 0;
  const project = baseName(status.project);
  const page = path.split("/", 3).join("/");
  const [, section = "", id] = page.split("/");
  const name = id ? `#${id}` : Object.entries(w.nav).find(([key]) => key === section)?.[1];
  useEffect(() => {
    document.title = (needed ? `(${needed}) ` : "") + [name, project, "oyakata"].filter(Boolean).join(" · ");
  }, [needed, name, project]);
  useArrival(page);
  useSingleClicks();
  useKeptFocus();

  return (
    <>
      <a className="skip" href="#content">
        {w.skip}
      </a>
      <Header status={status} needed={needed} connected={connected} />
      <main id="content" tabIndex={-1}>
        <div className="banner" role="status">
          {!connected && (
            <p className="callout warning">
              <Unplug aria-hidden />
              <span>
                <strong>{w.reconnecting}</strong> <Hint text={w.reconnectingHint} />
              </span>
            </p>
          )}
        </div>
        <Boundary key={page} words={w}>
          <Suspense fallback={<Loading />}>
            <Switch>
              <Route path="/">
                <Overview status={status} />
              </Route>
              <Route path={/^\/tasks\/(?<id>\d+)(?:\/(?<tab>\w+))?\/?$/}>{({ id, tab }) => <TaskPage id={Number(id)} tab={tab ?? "summary"} />}</Route>
              <Route path="/report" component={Report} />
              <Route path="/board" component={Board} />
              <Route path="/plan" component={Plan} />
              <Route path="/timeline" component={Timeline} />
              <Route path="/master" component={Master} />
              <Route path="/audit" component={Audit} />
              <Route path="/signin">
                <Redirect to="/" replace />
              </Route>
              <Route>
                <Empty title={w.notFound} top>
                  <Link href="/">{w.home}</Link>
                </Empty>
              </Route>
            </Switch>
          </Suspense>
        </Boundary>
      </main>
    </>
  );
}
