import { useMutation } from "@tanstack/react-query";
import { ArrowDownToLine, ArrowUpToLine, ChevronDown, ChevronUp, Search } from "lucide-react";
import { useEffect, useRef, useState, useSyncExternalStore } from "react";
import { VList, type VListHandle } from "virtua";
import { get } from "../api/http";
import { useWords } from "../words";
import { Problem } from "./basics";
import { LogWindow } from "./logWindow";

/** How near an edge, in pixels, the next page is fetched. */
const margin = 1500;

function Row({ text, marked }: { text: string; marked: string }) {
  const [, time = "", kind = "", rest = text] = /^(\d\d:\d\d:\d\d )([a-zA-Z]+ +)(.*)$/s.exec(text) ?? [];
  const parts = marked ? rest.split(new RegExp(`(${marked.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i")) : [rest];
  return (
    <div className={`line${time || text.startsWith(" ".repeat(16)) ? " step" : ""}${kind.startsWith("ERROR") ? " failed" : ""}`}>
      <span className="stamp">{time}</span>
      <span className="kind">{kind}</span>
      {parts.map((part, i) => (i % 2 ? <mark key={i}>{part}</mark> : part))}
    </div>
  );
}

/** A task's log, or with id 0 the master's. live says that more may be written. */
export function Log({ id, live }: { id: number; live: boolean }) {
  const w = useWords();
  const [log] = useState(() => new LogWindow(id));
  const { rows, loaded, atEnd, shift, jump, error } = useSyncExternalStore(log.subscribe, log.snapshot);
  const list = useRef<VListHandle>(null);
  const lastOffset = useRef(0);
  const [following, setFollowing] = useState(true);
  const [words, setWords] = useState("");
  const [at, setAt] = useState(0);
  const search = useMutation({ mutationFn: (words: string) => get("/tasks/{id}/log/search", { id, words }), meta: { reads: true } });
  const matches = search.data?.matches ?? [];

  useEffect(() => {
    if (!following) return;
    let wanted = true;
    void (async () => {
      // Once more after the end, for the last lines. A flood is skipped rather than chased.
      do {
        const began = Date.now();
        await (log.view.atEnd ? log.later(live) : log.jump());
        await new Promise((resolve) => setTimeout(resolve, began + (log.view.error ? 2000 : 200) - Date.now()));
      } while (wanted && (live || !log.view.atEnd));
    })();
    return () => void (wanted = false);
  }, [log, live, following]);

  useEffect(() => {
    if (following) list.current?.scrollToIndex(rows.length - 1, { align: "end" });
  }, [rows, following]);

  const goTo = (cursor: string) => {
    setFollowing(false);
    void log.jump(cursor);
  };
  const show = (index: number, among = matches) => {
    const match = among.at(index % among.length);
    if (!match) return;
    setAt(among.indexOf(match));
    goTo(match.cursor);
  };
  const slide = () => {
    if (!list.current) return;
    const { scrollOffset, scrollSize, viewportSize } = list.current;
    const below = scrollSize - scrollOffset - viewportSize;
    if (following && scrollOffset < lastOffset.current && below > 60 && !shift) setFollowing(false);
    lastOffset.current = scrollOffset;
    if (following) return;
    if (scrollOffset < margin) void log.earlier();
    if (below < margin && (!atEnd || live)) void log.later();
  };
  // A jump begins at the top of its page, which cannot be scrolled up from until the one before is there.
  useEffect(() => {
    if (!jump.toEnd) void log.earlier();
  }, [log, jump]);

  return (
    <div className="card log">
      <form
        className="toolbar"
        role="search"
        onSubmit={(e) => {
          e.preventDefault();
          if (words && words === search.variables && matches.length > 0) show(at + 1);
          else if (words) search.mutate(words, { onSuccess: (found) => show(0, found.matches) });
        }}
      >
        <label className="search">
          <Search aria-hidden />
          <input type="search" aria-label={w.log.search} placeholder={w.log.search} value={words} onChange={(e) => (setWords(e.target.value), search.reset())} />
        </label>
        <span className="faint" role="status">
          {search.isPending ? w.loading : search.data && w.log.matches(at + 1, matches.length, !!search.data.more)}
        </span>
        {matches.length > 1 && (
          <>
            <button type="button" className="quiet icon" aria-label={w.log.previous} onClick={() => show(at - 1)}>
              <ChevronUp aria-hidden />
            </button>
            <button type="button" className="quiet icon" aria-label={w.log.next} onClick={() => show(at + 1)}>
              <ChevronDown aria-hidden />
            </button>
          </>
        )}
        <div className="controls end">
          <button type="button" className="quiet icon" aria-label={w.log.start} title={w.log.start} onClick={() => goTo("0.0")}>
            <ArrowUpToLine aria-hidden />
          </button>
          <button type="button" aria-pressed={following} onClick={() => setFollowing(!following)}>
            <ArrowDownToLine aria-hidden />
            {w.log.follow}
          </button>
        </div>
      </form>
      <Problem error={error ?? search.error} reading />
      {rows.length === 0 ? (
        <p className="loading">{loaded ? w.log.empty : w.loading}</p>
      ) : (
        <VList key={jump.n} ref={list} className="lines" role="region" aria-label={w.task.tabs.log} tabIndex={0} data={rows} shift={shift} onScroll={slide}>
          {(text) => <Row text={text} marked={search.data ? search.variables : ""} />}
        </VList>
      )}
    </div>
  );
}
