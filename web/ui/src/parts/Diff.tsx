import { useQuery } from "@tanstack/react-query";
import { FileDiff } from "lucide-react";
import parseDiff from "parse-diff";
import { useEffectEvent, useLayoutEffect, useRef } from "react";
import { WindowVirtualizer } from "virtua";
import { get } from "../api/http";
import { patchSize } from "../api/queries";
import type { Task } from "../api/schema";
import { plain } from "../format";
import { useSeenChanges } from "../seen";
import { useWords } from "../words";
import { Empty, Hint, Loading, Outdated, Problem } from "./basics";
import { hasEnded } from "./marks";

type Row = { file: parseDiff.File } | { kind: "hunk" | "add" | "del" | "normal"; text: string; before?: number; after?: number };

function rowsOf(files: parseDiff.File[]): Row[] {
  return files.flatMap((file) => [
    { file },
    ...file.chunks.flatMap((chunk): Row[] => [
      { kind: "hunk", text: chunk.content },
      ...chunk.changes.map((c): Row => {
        const numbers = c.type === "normal" ? { before: c.ln1, after: c.ln2 } : c.type === "add" ? { after: c.ln } : { before: c.ln };
        return c.content.startsWith("\\") ? { kind: "hunk", text: c.content } : { kind: c.type, text: c.content, ...numbers };
      }),
    ]),
  ]);
}

function Tally({ files }: { files: parseDiff.File[] }) {
  return (
    <span className="tally">
      <ins>+{files.reduce((sum, file) => sum + file.additions, 0)}</ins> <del>−{files.reduce((sum, file) => sum + file.deletions, 0)}</del>
    </span>
  );
}

export default function Diff({ task }: { task: Task }) {
  const w = useWords();
  const { data, error } = useQuery({
    // The diff is not fetched again at each step, which would run git several times a second.
    queryKey: ["diff", task.id, task.state, task.attempts, task.released, task.unmerged],
    refetchInterval: task.state === "running" && 5000,
    queryFn: async () => {
      const page = await get("/tasks/{id}/diff", { id: task.id, size: patchSize });
      const files = parseDiff(page.diff);
      return { files, rows: rowsOf(files), cut: page.more, changes: { attempt: page.attempt, changes_hash: page.changes_hash } };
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
      <Patch files={data.files} rows={data.rows} cut={data.cut} />
    </>
  );
}

function Patch({ files, rows, cut }: { files: parseDiff.File[]; rows: Row[]; cut: boolean }) {
  const w = useWords();
  if (files.length === 0) return <Empty icon={FileDiff} title={w.task.noChanges} />;
  return (
    <>
      <p className="aside">
        {w.task.changed(files.length)} <Tally files={files} /> {cut && <Hint text={w.task.cut} />}
      </p>
      <div className="card diff">
        <WindowVirtualizer data={rows}>
          {(row, i) =>
            "file" in row ? (
              <h2 key={i}>
                {plain([...new Set([row.file.from, row.file.to])].filter((name) => name && name !== "/dev/null").join(" → "))} <Tally files={[row.file]} />
              </h2>
            ) : (
              <div key={i} className={`change ${row.kind}`}>
                <span aria-hidden>{row.before}</span>
                <span aria-hidden>{row.after}</span>
                <code>{plain(row.text.replace(/\r$/, "").slice(0, 5000))}</code>
              </div>
            )
          }
        </WindowVirtualizer>
      </div>
    </>
  );
}
