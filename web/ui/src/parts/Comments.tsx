/** The operator's comments on lines of a diff. They are a draft until all are sent together, as one reply. */
import { useMutation } from "@tanstack/react-query";
import { post } from "../api/http";
import type { Task } from "../api/schema";
import { visible } from "../format";
import { useDraft } from "../state";
import { useWords } from "../words";
import { Problem, TextBox } from "./basics";
import { hasEnded } from "./marks";

interface Place {
  path: string;
  line: number;
  /** The line is one that the task has removed, and has the number that it had before. */
  removed: boolean;
}

interface Comment extends Place {
  /** The start of the line, by which the worker finds it even if the numbers have changed. */
  code: string;
  text: string;
}

/** A reply to a script is run as a command, and a ticket takes none. */
export const takesComments = (task: Task) => hasEnded(task) && !task.traits?.script && !task.traits?.ticket;

const isAt = (a: Place) => (b: Place) => a.path === b.path && a.line === b.line && a.removed === b.removed;

export function useComments(task: Task) {
  const [stored, store] = useDraft(`comments.${task.trace_id}`);
  const all = JSON.parse(stored || "[]") as Comment[];
  const keep = (comments: Comment[]) => store(comments.length > 0 ? JSON.stringify(comments) : "");
  return {
    all,
    at: (place: Place) => all.find(isAt(place)),
    write: (comment: Comment) => keep(all.some(isAt(comment)) ? all.map((old) => (isAt(comment)(old) ? comment : old)) : [...all, comment]),
    remove: (places: Place[]) => keep(all.filter((comment) => !places.some(isAt(comment)))),
  };
}

export function CommentBox({ task, comment }: { task: Task; comment: Comment }) {
  const w = useWords().diff;
  const comments = useComments(task);
  return (
    <div className="reply comment">
      <TextBox label={w.comment(comment.line)} value={comment.text} onChange={(text) => comments.write({ ...comment, text })} rows={1} autoFocus={!comment.text} />
      <button className="quiet" onClick={() => comments.remove([comment])}>
        {w.discard}
      </button>
    </div>
  );
}

/** What the worker is told. Like all that models are told, it is in English around the operator's own words. */
function replyOf(comments: Comment[]): string {
  const parts = comments.map(({ path, line, removed, code, text }) => `${path}:${line}${removed ? " (a line that you removed)" : ""}\n> ${code}\n${text.trim()}`);
  return ["Comments on your changes. Act on each.", ...parts].join("\n\n");
}

/** Lists the comments that have text, so that none is sent unseen, and sends them. */
export function Comments({ task }: { task: Task }) {
  const w = useWords().diff;
  const comments = useComments(task);
  const written = comments.all.filter((comment) => comment.text.trim());
  const send = useMutation({
    mutationFn: (sent: Comment[]) => post("/tasks/{id}/reply", { text: replyOf(sent), state: task.state, attempt: task.attempts }, task.id),
    // Whatever has been typed since is kept.
    onSuccess: (_, sent) => comments.remove(comments.all.filter((comment) => !comment.text.trim() || sent.find(isAt(comment))?.text === comment.text)),
  });
  if (written.length === 0) return null;
  return (
    <section className="card composer comments" aria-label={w.comments}>
      {written.map((comment) => (
        <p key={`${comment.path}:${comment.line}:${comment.removed}`}>
          <code>{`${visible(comment.path)}:${comment.line}`}</code> {comment.text}{" "}
          <button className="quiet small" onClick={() => comments.remove([comment])}>
            {w.discard}
          </button>
        </p>
      ))}
      <div className="controls end">
        <button className="primary" disabled={!takesComments(task)} aria-busy={send.isPending} onClick={() => send.isPending || send.mutate(written)}>
          {w.send(written.length)}
        </button>
      </div>
      <Problem error={send.error} />
    </section>
  );
}
