import { useQuery } from "@tanstack/react-query";
import { get } from "../api/http";
import { plain, used, when, workerAt } from "../format";
import { useWords } from "../words";
import { Empty, Loading, Output, Problem } from "./basics";
import { Elapsed, standingOfEnding, StateIcon, StatePill } from "./marks";

export function Attempts({ id }: { id: number }) {
  const w = useWords();
  const { data, error } = useQuery({ queryKey: ["task", id, "attempts"], queryFn: () => get("/attempts", { task_id: id }) });
  if (!data) return error ? <Problem error={error} /> : <Loading />;
  if (data.attempts.length === 0) return <Empty title={w.task.noAttempts} />;
  return data.attempts.toReversed().map((a) => (
    <section key={a.n} className="card">
      <header className="card-title">
        <StateIcon standing={standingOfEnding(a.ending)} />
        <h2>{w.task.attempt(a.n)}</h2>
        <StatePill standing={standingOfEnding(a.ending)} reason={a.ending} />
        <span className="faint end">
          {[workerAt(a), used(a.usage, w.tokens), when(a.started_at, w.locale)].filter(Boolean).join(" · ")} · <Elapsed from={a.started_at} to={a.finished_at} />
        </span>
      </header>
      {a.follow_up && (
        <div className="card-body">
          <h3>{w.task.followUp}</h3>
          <p className="prose">{plain(a.follow_up)}</p>
        </div>
      )}
      {a.late && (
        <div className="card-body">
          <h3>{w.nodes.late}</h3>
          <Output text={a.late} />
        </div>
      )}
      {a.check && (
        <div className="card-body">
          <h3>{w.task.checkOutput}</h3>
          <Output text={`$ ${a.check}\n${a.check_output ?? ""}`} />
        </div>
      )}
    </section>
  ));
}
