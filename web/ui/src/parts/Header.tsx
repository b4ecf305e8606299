import { LogOut, OctagonX, SunMoon } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { post } from "../api/http";
import { queries } from "../api/queries";
import type { Status } from "../api/schema";
import { forgetSession } from "../api/session";
import mark from "../mark.svg";
import { usePreference } from "../state";
import { useWords } from "../words";
import { Hint } from "./basics";
import { NewTask } from "./Delegate";
import { Dialog } from "./Dialog";
import { ProjectSwitcher } from "./ProjectSwitcher";

const pages = ["overview", "report", "board", "plan", "timeline", "master", "audit"] as const;

export function Header({ status, needed, connected }: { status: Status; needed: number; connected: boolean }) {
  const w = useWords();
  const [path] = useLocation();
  const [theme, setTheme] = usePreference("theme");
  const [, setLanguage] = usePreference("language");
  const [stopping, setStopping] = useState(false);
  const [leaving, setLeaving] = useState(false);
  const signOut = async () => {
    await post("/signout");
    forgetSession();
  };
  const switchLanguage = () => {
    setLanguage(w.other.locale);
    void queries.invalidateQueries(); // the hub has written its part in the other language
  };
  const current = pages.find((page) => path.startsWith(`/${page}`)) ?? "overview";
  const dark = () => (theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);

  return (
    <header className="top">
      <div className="bar">
        <div className="brand">
          <Link href="/" aria-label="oyakata">
            <img src={mark} alt="" width={28} height={28} />
            <span>oyakata</span>
          </Link>
          <ProjectSwitcher path={status.project} />
        </div>
        <span className={connected ? "link-state" : "link-state down"}>{connected ? w.live : w.reconnecting}</span>
        <div className="controls tools">
          <button className="quiet" lang={w.other.locale} onClick={switchLanguage}>
            {w.other.name}
          </button>
          <button className="quiet icon" aria-label={w.theme} title={w.theme} onClick={() => setTheme(dark() ? "light" : "dark")}>
            <SunMoon aria-hidden />
          </button>
          <button className="quiet icon" aria-label={w.signOut} title={w.signOut} onClick={() => setLeaving(true)}>
            <LogOut aria-hidden />
          </button>
        </div>
        <div className="controls orders">
          <button className="wary" onClick={() => setStopping(true)}>
            <OctagonX aria-hidden />
            {w.actions.stop}
          </button>
          <NewTask />
        </div>
      </div>
      <nav className="tabs" aria-label={w.nav.label}>
        {pages.map((page) => (
          <Link key={page} href={page === "overview" ? "/" : `/${page}`} aria-current={page === current ? "page" : undefined}>
            {w.nav[page]}
            {page === "overview" && needed > 0 && <span className="count urgent">{needed}</span>}
          </Link>
        ))}
      </nav>
      {stopping && (
        <Dialog title={w.actions.stopTitle} confirm={w.actions.stopAll} danger act={() => post("/cancel", { all: true })} onClose={() => setStopping(false)}>
          <p>{w.actions.stopHint}</p>
        </Dialog>
      )}
      {leaving && (
        <Dialog title={w.signOutTitle} confirm={w.signOut} act={signOut} onClose={() => setLeaving(false)}>
          <p>
            <Hint text={w.signOutHint} />
          </p>
        </Dialog>
      )}
    </header>
  );
}
