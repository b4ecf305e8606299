import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Candidate, Race as Candidates } from "../api/schema";
import { cost, count, span } from "../format";
import { named, useWords } from "../words";

/** The candidates of a race, side by side. current is the one whose page this is. */
export function Race({ race, current }: { race: Candidates; current: number }) {
  const w = useWords();
  const candidates = race.candidates ?? [];
  const rows: [string, (c: Candidate) => ReactNode][] = [
    [w.task.state, (c) => w.states[c.state]],
    [w.task.tabs.changes, (c) => `${named(w.race.changes, c.changes)} · ${w.task.changed(c.files)} +${c.added} −${c.deleted}`],
    [w.race.check, (c) => named(w.race.checks, c.check ?? "")],
    [w.review.title, (c) => named(w.review.verdicts, c.review ?? "")],
    [w.task.usage, (c) => `${span(c.seconds * 1000)} · ${count(c.tokens)} ${w.tokens} · ${cost(c.cost_usd, c.cost_known, w.unknownCost)}`],
  ];
  return (
    <section className="card scrolls race" aria-label={w.race.title} tabIndex={0}>
      <table className="figures">
        <thead>
          <tr>
            <th>{w.race.title}</th>
            {candidates.map((c) => (
              <th key={c.task} scope="col">
                {c.task === current ? `#${c.task} ${c.worker}` : <Link href={`/tasks/${c.task}/changes`}>{`#${c.task} ${c.worker}`}</Link>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(([name, cell]) => (
            <tr key={name}>
              <th scope="row">{name}</th>
              {candidates.map((c) => (
                <td key={c.task}>{cell(c)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
