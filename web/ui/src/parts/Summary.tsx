import { lazy, type ReactNode, Suspense, useState } from "react";
import { Link } from "wouter";
import { useWholeTask } from "../api/queries";
import type { Task } from "../api/schema";
import { cost, count, plain, when } from "../format";
import { useReplyDraft } from "../seen";
import { named, useWords } from "../words";
import { Hint, Loading, Output, Problem } from "./basics";
import { optionLabel } from "./Delegate";
import { hasEnded, replyState } from "./marks";
import { Reply } from "./Reply";

const Markdown = lazy(() => import("./Markdown"));

/** Beyond this many characters, parsing Markdown would freeze the page. */
const longestRendered = 100_000;

export function Summary({ task: latest }: { task: Task }) {
  const w = useWords();
  const [chosen, setRaw] = useState<boolean>();
  const draft = useReplyDraft(latest);
  const { data: whole, error } = useWholeTask(latest);
  if (!whole) return error ? <Problem error={error} /> : <Loading />;
  const task = { ...latest, prompt: whole.prompt, result: whole.result, outputs: whole.outputs };
  const script = task.traits?.script ?? false;
  const renderable = task.result.length <= longestRendered;
  const raw = !renderable || (chosen ?? script);
  const text = <Output text={task.result} look="bare" />;
  const repliable = !task.traits?.ticket && replyState(task) !== "waiting" && (!script || hasEnded(task) || draft.text);
  return (
    <div className="columns">
      <div className="stack">
        <section className="card">
          <header className="card-title">
            <h2>{w.task.result}</h2>
            {task.result && renderable && (
              <button className="quiet small end" aria-pressed={raw} onClick={() => setRaw(!raw)}>
                {w.task.raw}
              </button>
            )}
          </header>
          <div className="card-body">
            {!task.result && <p className="faint">{hasEnded(task) ? w.task.emptyResult : w.task.noResult}</p>}
            {task.result && <Suspense fallback={text}>{raw ? text : <Markdown text={plain(task.result)} report={task.traits?.cites ?? false} />}</Suspense>}
          </div>
          {repliable && (
            <div className="card-body">
              <Reply task={task} rows={1} />
            </div>
          )}
        </section>
        <section className="card">
          <header className="card-title">
            <h2>{w.task.prompt}</h2>
          </header>
          <div className="card-body">
            <Output text={task.prompt ?? ""} look={script ? "bare" : "bare prose"} />
          </div>
        </section>
      </div>
      <Details task={task} />
    </div>
  );
}

/** What a task wrote that does not land, such as ignored files. */
function LeftOut({ names, task }: { names: string[]; task: Task }) {
  const w = useWords();
  const shown = names.length > 10 ? [...names.slice(0, 10), "…"] : names;
  return (
    <>
      <p>{plain(shown.join(", "))}</p>
      <p className="faint">
        <Hint text={task.node ? w.task.leftOnNode(task.node) : w.task.leftOutHint(task.id)} />
      </p>
    </>
  );
}

function Details({ task }: { task: Task }) {
  const w = useWords();
  const { input_tokens, output_tokens, cost_usd, cost_known } = task.usage;
  const leftOut = task.changes?.left_out ?? [];
  const facts: [string, ReactNode][] = [
    [w.task.created, when(task.created_at, w.locale)],
    [optionLabel(w, "access"), task.access],
    [optionLabel(w, "workspace"), task.workspace],
    [optionLabel(w, "check"), task.check],
    [w.task.after, task.depends_on.length > 0 && task.depends_on.map((id) => <Link key={id} href={`/tasks/${id}`}>{`#${id}`}</Link>)],
    [w.task.usage, input_tokens + output_tokens > 0 && `${w.task.inOut(count(input_tokens), count(output_tokens))} · ${cost(cost_usd, cost_known, w.unknownCost)}`],
    [w.task.outputs, task.outputs && <Link href={`/tasks/${task.id}/changes`}>{plain(task.outputs.slice(0, 10).join(", "))}</Link>],
    [w.task.leftOut, leftOut.length > 0 && <LeftOut names={leftOut} task={task} />],
    [w.task.acceptedBy, named(w.board.parties, task.accepted_by)],
    [w.task.trace, <code>{task.trace_id}</code>],
  ];
  return (
    <section className="card">
      <header className="card-title">
        <h2>{w.task.details}</h2>
      </header>
      <dl className="card-body facts">
        {facts.map(
          ([name, value]) =>
            value && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
    </section>
  );
}
