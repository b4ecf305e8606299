import { Link } from "wouter";
import type { Status } from "../api/schema";
import { cost, count, dollars } from "../format";
import { named, useWords } from "../words";
import { Hint } from "./basics";

const order = ["done", "running", "waiting", "needs_review", "queued"];

/** The master, the work and the spend, at a glance. */
export function Vitals({ status: { master, counts, spend, unread } }: { status: Status }) {
  const { overview: w, unknownCost } = useWords();
  const all = order.reduce((sum, state) => sum + (counts[state] ?? 0), 0);
  return (
    <div className="vitals">
      <section className="card">
        <h2>{w.master}</h2>
        <p className="value">{master.running ? <Link href="/master">{master.shell ? w.shell : master.title || w.master}</Link> : w.noMaster}</p>
        <p className="faint">
          {master.running && <span className={`dot ${master.activity === "dialog" ? "waiting" : master.activity === "busy" ? "running" : "done"}`} />}
          {master.running ? named(w.activities, master.activity ?? "") + (unread ? ` · ${w.unread(unread)}` : "") : <Hint text={w.noMasterHint} />}
        </p>
      </section>
      <section className="card">
        <h2>{w.tasks}</h2>
        <p className="value">{w.tally(counts.done ?? 0, all)}</p>
        <div className="gauge" aria-hidden>
          {order.map((state) => !!counts[state] && <span key={state} className={state} style={{ flexGrow: counts[state] }} />)}
        </div>
      </section>
      <Spend title={w.tokens} spent={spend.tokens} budget={spend.budget_tokens} format={count} />
      <Spend title={w.cost} spent={spend.usd} budget={spend.budget_usd} format={dollars} shown={spend.cost_known ? undefined : cost(spend.usd, false, unknownCost)} />
    </div>
  );
}

interface SpendProps {
  title: string;
  spent: number;
  budget: number;
  format: (n: number) => string;
  /** Takes the place of the amount, where that is not wholly known. */
  shown?: string | undefined;
}

function Spend({ title, spent, budget, format, shown }: SpendProps) {
  const w = useWords().overview;
  const share = Math.min(spent / budget, 1);
  return (
    <section className="card">
      <h2>{title}</h2>
      <p className="value">
        {shown ?? format(spent)} {budget > 0 && <small className="faint">{w.budget(format(budget))}</small>}
      </p>
      {budget > 0 ? (
        <div className="gauge" aria-hidden>
          <span className={share >= 1 ? "needs_review" : share >= 0.8 ? "waiting" : "running"} style={{ flexGrow: share }} />
        </div>
      ) : (
        <p className="faint">{w.noBudget}</p>
      )}
    </section>
  );
}
