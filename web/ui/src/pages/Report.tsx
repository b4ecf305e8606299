import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link, useSearchParams } from "wouter";
import { get } from "../api/http";
import type { Report as WholeReport, ReportItem, Usage } from "../api/schema";
import { cost, plain, span } from "../format";
import { Loading, PageTitle, Problem, Select } from "../parts/basics";
import { Holds } from "../parts/Holds";
import { useWords } from "../words";

const states = ["done", "needs_review", "waiting", "running", "queued", "cancelled"] as const;

/** The most items that one list shows. */
const longestList = 100;

/** What `oyakata report` says. */
export function Report() {
  const w = useWords();
  const [address, setAddress] = useSearchParams();
  const hours = Object.keys(w.timeline.ranges).find((range) => range === address.get("hours")) ?? "24";
  const { data: report, error } = useQuery({
    queryKey: ["report", hours],
    queryFn: () => get("/report", { since: new Date(Date.now() - Number(hours) * 3_600_000).toISOString() }),
    placeholderData: keepPreviousData,
  });
  const counts = states.flatMap((state) => (report?.counts[state] ? `${w.states[state]} ${report.counts[state]}` : []));
  return (
    <>
      <PageTitle title={w.nav.report} hint={counts.join(" · ") || w.report.hint}>
        <Select label={w.timeline.range} value={hours} onChange={(chosen) => setAddress({ hours: chosen }, { replace: true })} options={Object.entries(w.timeline.ranges)} />
      </PageTitle>
      <Problem error={error} reading />
      {!report && !error && <Loading />}
      {report && (
        <>
          <Items title={w.groups.attention} items={report.needs_you} none={w.report.nothingNeeded} />
          <Items title={w.report.landed} items={report.landed} none={w.report.nothingLanded} />
          {report.holds.length > 0 && <h2>{w.report.lost(span(report.lost_sec * 1000))}</h2>}
          <Holds holds={report.holds} />
          {report.workers.length > 0 && <Costs report={report} />}
        </>
      )}
    </>
  );
}

function Items({ title, items, none }: { title: string; items: ReportItem[]; none: string }) {
  const w = useWords();
  return (
    <section className="card report" aria-label={title}>
      <header className="card-title">
        <h2>{title}</h2>
        <span className="count">{items.length}</span>
      </header>
      {items.length === 0 && <p className="card-body faint">{none}</p>}
      {items.slice(0, longestList).map((item, i) => (
        <div key={i} className="card-body">
          {item.task_id ? (
            <Link href={`/tasks/${item.task_id}`}>
              <span className="faint">#{item.task_id}</span> {plain(item.title)}
            </Link>
          ) : (
            <strong>{plain(item.title)}</strong>
          )}
          <span className="faint">{item.worker}</span>
          <p>{plain(item.detail)}</p>
        </div>
      ))}
      {items.length > longestList && <p className="card-body faint">{w.report.more(items.length - longestList)}</p>}
    </section>
  );
}

function Costs({ report }: { report: WholeReport }) {
  const w = useWords();
  const row = (name: string, attempts: number, usage: Usage) => {
    const tokens = usage.input_tokens + usage.output_tokens;
    return (
      <tr key={name}>
        <td>{name}</td>
        <td className="figure">{attempts}</td>
        <td className="figure">{tokens.toLocaleString(w.locale)}</td>
        <td className="figure">{cost(usage.cost_usd, usage.cost_known || tokens === 0, w.unknownCost)}</td>
      </tr>
    );
  };
  const attempts = report.workers.reduce((sum, used) => sum + used.attempts, 0);
  return (
    <div className="card scrolls" tabIndex={0}>
      <table className="rows costs">
        <thead>
          <tr>
            {Object.values(w.report.columns).map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>{report.workers.map((used) => row(used.worker, used.attempts, used.usage))}</tbody>
        {report.workers.length > 1 && <tfoot>{row(w.report.total, attempts, report.usage)}</tfoot>}
      </table>
    </div>
  );
}
