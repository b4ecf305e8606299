import { keepPreviousData, useInfiniteQuery, useMutation } from "@tanstack/react-query";
import { ChevronDown, ChevronRight, Download } from "lucide-react";
import { useMemo, useState } from "react";
import { WindowVirtualizer } from "virtua";
import { get } from "../api/http";
import { patchSize, queries } from "../api/queries";
import type { FileStat, Task } from "../api/schema";
import { baseName, plain, visible } from "../format";
import { useWords } from "../words";
import { Loading, More, Problem } from "./basics";
import { CommentBox, takesComments, useComments } from "./Comments";
import { type DiffRow, rowsOf } from "./diffRows";
import { hasEnded } from "./marks";

/** A file with more rows than this draws only those on the screen. In shorter ones the browser's own search finds everything. */
const mostDrawnRows = 500;

export function Tally({ files }: { files: Pick<FileStat, "added" | "deleted">[] }) {
  return (
    <span className="tally">
      <ins>+{files.reduce((sum, file) => sum + file.added, 0)}</ins> <del>−{files.reduce((sum, file) => sum + file.deleted, 0)}</del>
    </span>
  );
}

/** Has the browser save a file of a task's. */
async function download(id: number, file: string) {
  const parts: Uint8Array<ArrayBuffer>[] = [];
  for (let cursor = "", more = true; more; ) {
    const page = await get("/tasks/{id}/file", { id, file, cursor });
    parts.push(Uint8Array.from(atob(page.raw), (byte) => byte.charCodeAt(0)));
    ({ cursor, more } = page);
  }
  const link = document.createElement("a");
  // With this type no browser shows a worker's file as a page of the dashboard's.
  link.href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  link.download = baseName(file);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

interface Props {
  task: Task;
  file: FileStat;
  /** Identifies the changes that the list of files stands for. */
  hash?: string;
}

export function FileChange({ opensByItself, ...props }: Props & { opensByItself: boolean }) {
  const w = useWords().diff;
  const { task, file } = props;
  const [open, setOpen] = useState(opensByItself);
  const save = useMutation({ mutationFn: () => download(task.id, file.path), meta: { reads: true } });
  const labels = [file.status !== "modified" && w[file.status], file.binary && w.binary, file.link && w.link, file.mode && w.mode(file.mode.slice(-3))];
  const Chevron = open ? ChevronDown : ChevronRight;
  return (
    <section className="file">
      <header>
        <h2>
          <button className="quiet" aria-expanded={open} onClick={() => setOpen(!open)}>
            <Chevron aria-hidden />
            {visible([file.old_path, file.path].filter(Boolean).join(" → ")).replaceAll("\n", "␊")}
          </button>
        </h2>
        {labels.map((label) => label && <span key={label} className="chip">{label}</span>)}
        {!file.binary && <Tally files={[file]} />}
        {file.status !== "deleted" && !file.link && (
          <button className="quiet small" aria-label={w.download(visible(file.path))} title={w.download(visible(file.path))} aria-busy={save.isPending} onClick={() => save.isPending || save.mutate()}>
            <Download aria-hidden />
          </button>
        )}
      </header>
      <Problem error={save.error} />
      {open && <Content {...props} />}
    </section>
  );
}

function Content({ task, file, hash }: Props) {
  const w = useWords().diff;
  const query = useInfiniteQuery({
    queryKey: ["file", task.id, hash, file.path],
    queryFn: async ({ pageParam }) => {
      // A copy's patch holds a binary file in git's encoding, which nobody can read, so only its first byte is fetched.
      const page = await get("/tasks/{id}/diff", { id: task.id, file: file.path, cursor: pageParam, size: file.binary && task.workspace !== "shared" ? 1 : patchSize });
      if (!hasEnded(task) || !page.changes_hash || page.changes_hash === hash) return page;
      void queries.invalidateQueries({ queryKey: ["diff", task.id] });
      throw new Error(w.moved);
    },
    initialPageParam: "",
    // That one byte has no further pages.
    getNextPageParam: (page) => (page.more && page.diff.length > 1 ? page.cursor : undefined),
    placeholderData: hasEnded(task) ? undefined : keepPreviousData,
    staleTime: "static",
    gcTime: 0,
  });
  const patch = useMemo(() => query.data?.pages.map((page) => page.diff).join(""), [query.data]);
  const rows = useMemo(() => rowsOf(patch ?? "", !!file.binary), [patch, file.binary]);
  if (patch === undefined) return query.error ? <Problem error={query.error} /> : <Loading />;
  const line = (row: DiffRow, i: number) => <Line key={i} task={task} path={file.path} row={row} />;
  const unshown = [file.binary && (rows.length > 0 ? w.decoded : w.notShown), patch.includes("\ufffd") && w.notUnicode, (query.hasNextPage || /^\[… cut at /m.test(patch)) && w.partly];
  return (
    <>
      {unshown.map((words) => words && <p key={words} className="callout warning">{words}</p>)}
      {rows.length > mostDrawnRows ? <WindowVirtualizer data={rows}>{line}</WindowVirtualizer> : rows.map(line)}
      <More query={query} />
    </>
  );
}

/** One row, with the reviewer's findings on it and the operator's comment. */
function Line({ task, path, row }: { task: Task; path: string; row: DiffRow }) {
  const w = useWords().diff;
  const comments = useComments(task);
  const number = row.after ?? row.before;
  const place = { path, line: number ?? 0, removed: row.kind === "del" };
  const comment = comments.at(place);
  // A reviewer names a file from the project's folder, and a diff from the top of the repository.
  const findings = task.review?.findings?.filter((finding) => finding.line === row.after && `/${path}`.endsWith(`/${finding.file}`));
  return (
    <div>
      <div className={`change ${row.kind}`}>
        <span aria-hidden>{row.before}</span>
        <span aria-hidden>{row.after}</span>
        {!!number && takesComments(task) && (
          <button aria-label={w.commentOn(number, place.removed)} title={w.commentOn(number, place.removed)} onClick={() => comment ?? comments.write({ ...place, code: row.text.slice(1, 200), text: "" })} />
        )}
        <code>{visible(row.text)}</code>
      </div>
      {findings?.map((finding, i) => (
        <p key={i} className="finding">
          <strong>{task.review?.worker}</strong> {plain(finding.text)}
        </p>
      ))}
      {comment && <CommentBox task={task} comment={comment} />}
    </div>
  );
}
