import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { get } from "../api/http";
import { useWholeTask } from "../api/queries";
import type { Task } from "../api/schema";
import { used, when, workerAt } from "../format";
import { useWords } from "../words";
import { Empty, Loading, Output, Problem } from "./basics";
import { Elapsed, standingOfEnding, StateIcon, StatePill } from "./marks";

export function Attempts({ task }: { task: Task }) {
  const w = useWords();
  const { id } = task;
  const prompt = useWholeTask(task).data?.prompt;
  const { data, error } = useQuery({ queryKey: ["task", id, "attempts"], queryFn: () => get("/attempts", { task_id: id }) });
  if (!data) return error ? <Problem error={error} /> : <Loading />;
  if (data.attempts.length === 0) return <Empty title={w.task.noAttempts} />;
  return data.attempts.toReversed().map((a) => (
    <section key={a.n} className="card">
      <header className="card-title">
        <StateIcon standing={standingOfEnding(a.ending)} />
        <h2>{w.task.attempt(a.n)}</h2>
        <StatePill standing={standingOfEnding(a.ending)} reason={a.ending} />
        {a.log_cursor && <Link href={`/tasks/${id}/log?at=${a.log_cursor}`}>{w.task.inLog}</Link>}
        <span className="faint end">
          {[workerAt(a), used(a.usage, w.tokens), when(a.started_at, w.locale)].filter(Boolean).join(" · ")} · <Elapsed from={a.started_at} to={a.finished_at} />
        </span>
      </header>
      <div className="card-body told">
        <h3>{a.follow_up ? w.task.followUp : w.task.prompt}</h3>
        {a.attached ? <p className="faint">{w.task.takenOver}</p> : <Output text={a.follow_up || (prompt ?? "")} look="bare prose" />}
      </div>
      {a.error && (
        <div className="card-body">
          <h3>{w.task.ending}</h3>
          <Output text={a.error} />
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
