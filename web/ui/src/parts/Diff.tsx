import { useQuery } from "@tanstack/react-query";
import { FileDiff } from "lucide-react";
import { useEffectEvent, useLayoutEffect, useRef } from "react";
import { get } from "../api/http";
import type { FileStat, Task } from "../api/schema";
import { useSeenChanges } from "../seen";
import { useWords } from "../words";
import { Empty, Loading, Outdated, Problem } from "./basics";
import { Comments } from "./Comments";
import { FileChange, Tally } from "./FileChange";
import { hasEnded } from "./marks";

/** The first files open by themselves, up to this many, unless one has more changed lines than mostOpenLines. */
const [mostOpenFiles, mostOpenLines] = [10, 3000];

/** A task's changes: always the whole list of files, each of which loads by itself. */
export default function Diff({ task }: { task: Task }) {
  const w = useWords();
  const { data, error } = useQuery({
    // The list is not fetched again at each step, which would run git several times a second.
    queryKey: ["diff", task.id, task.state, task.attempts, task.released, task.unmerged],
    refetchInterval: task.state === "running" && 5000,
    queryFn: async () => {
      const page = await get("/tasks/{id}/diff", { id: task.id, stat: true, size: 1 });
      return { files: page.files ?? [], changes: { attempt: page.attempt, changes_hash: page.changes_hash } };
    },
    structuralSharing: false,
    gcTime: 0, // so that opening the tab never shows an old diff first
  });

  // Only the diff that the tab opens with counts as seen. The operator must say so of any that replaces it.
  const [seen, setSeen] = useSeenChanges(task);
  const opened = useRef(false);
  const noteOpened = useEffectEvent(() => {
    if (!data || opened.current) return;
    opened.current = true;
    setSeen(data.changes);
  });
  useLayoutEffect(() => noteOpened(), [data]);

  if (!data) return error ? <Problem error={error} /> : <Loading />;
  const replaced = seen?.changes_hash !== data.changes.changes_hash || seen?.attempt !== data.changes.attempt;
  const undecided = hasEnded(task) && (task.unmerged || task.to_release || task.state === "needs_review");
  return (
    <>
      {replaced && undecided && <Outdated text={w.outdated.changes} confirm={w.outdated.read} onConfirm={() => setSeen(data.changes)} />}
      <Files task={task} files={data.files} hash={data.changes.changes_hash} />
      <Comments task={task} />
    </>
  );
}

function Files({ task, files, hash }: { task: Task; files: FileStat[]; hash?: string }) {
  const w = useWords();
  if (files.length === 0) return <Empty icon={FileDiff} title={w.task.noChanges} />;
  const opensByItself = (file: FileStat, index: number) => index < mostOpenFiles && file.added + file.deleted <= mostOpenLines;
  const closed = files.filter((file, i) => !opensByItself(file, i)).length;
  return (
    <>
      <p className="aside">
        {w.task.changed(files.length)} <Tally files={files} />
      </p>
      {closed > 0 && <p className="callout warning">{w.diff.closed(closed)}</p>}
      <div className="card diff">
        {files.map((file, i) => (
          <FileChange key={file.path} task={task} file={file} hash={hash} opensByItself={opensByItself(file, i)} />
        ))}
      </div>
    </>
  );
}
