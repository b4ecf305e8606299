import { useMutation } from "@tanstack/react-query";
import { ArrowDownToLine, ArrowUpToLine, ChevronDown, ChevronUp, Search } from "lucide-react";
import { useCallback, useEffect, useLayoutEffect, useRef, useState, useSyncExternalStore } from "react";
import { VList, type VListHandle } from "virtua";
import { useSearchParams } from "wouter";
import { get } from "../api/http";
import { timeZone } from "../format";
import { useWords } from "../words";
import { Problem } from "./basics";
import { logStart, LogWindow } from "./logWindow";

/** How near an edge, in pixels, the next page is fetched. */
const margin = 1500;

const directions: Partial<Record<string, number>> = { ArrowUp: -1, PageUp: -1, ArrowDown: 1, PageDown: 1 };

function Row({ text, marked, current }: { text: string; marked: string; current: boolean }) {
  const [, time = "", kind = "", rest = text] = /^(\d\d:\d\d:\d\d )([a-zA-Z]+ +)(.*)$/s.exec(text) ?? [];
  const parts = marked ? text.split(new RegExp(`(${marked.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i")) : [];
  return (
    <div className={`line${time || text.startsWith(" ".repeat(16)) ? " step" : ""}${kind.startsWith("ERROR") ? " failed" : ""}`} aria-current={current || undefined}>
      {parts.length > 1 ? (
        parts.map((part, i) => (i % 2 ? <mark key={i}>{part}</mark> : part))
      ) : (
        <>
          <span className="stamp">{time}</span>
          <span className="kind">{kind}</span>
          {rest}
        </>
      )}
    </div>
  );
}

/** A task's log, or with id 0 the master's. live says that more may be written, and a change of runs that more has been. */
export function Log({ id, live, runs }: { id: number; live: boolean; runs?: number }) {
  const w = useWords();
  const [log] = useState(() => new LogWindow(id));
  const { rows, loaded, atEnd, shift, jumps, at: currentRow, error } = useSyncExternalStore(log.subscribe, log.snapshot);
  const list = useRef<VListHandle>(null);
  const lastOffset = useRef(0);
  /** The time until which the list is scrolling to a row. The log's window must not slide meanwhile. */
  const landing = useRef(0);
  const linked = useSearchParams()[0].get("at");
  const [following, setFollowing] = useState(!linked);
  const [words, setWords] = useState("");
  const [at, setAt] = useState(0);
  const search = useMutation({ mutationFn: (words: string) => get("/tasks/{id}/log/search", { id, words, zone: timeZone }), meta: { reads: true } });
  const matches = search.data?.matches ?? [];

  const below = () => (list.current ? list.current.scrollSize - list.current.scrollOffset - list.current.viewportSize : 0);
  const fill = useCallback(async () => {
    if (!list.current || Date.now() < landing.current) return;
    if (list.current.scrollOffset < margin) await log.earlier();
    if (below() < margin && !log.complete) await log.later(true);
  }, [log]);

  useEffect(() => {
    if (linked) void log.jump(linked);
  }, [log, linked]);

  useEffect(() => {
    let wanted = true;
    log.reopen();
    void (async () => {
      while (wanted) {
        const began = Date.now();
        if (live) log.reopen();
        if (!following) await fill();
        else if (!log.view.atEnd) await log.toEnd(() => wanted); // a flood is skipped rather than chased
        else if (!log.complete) await log.later(true);
        await new Promise((resolve) => setTimeout(resolve, began + (log.view.error ? 2000 : 200) - Date.now()));
      }
    })();
    return () => void (wanted = false);
  }, [log, live, runs, following, fill]);

  useEffect(() => {
    if (following) list.current?.scrollToIndex(rows.length - 1, { align: "end" });
  }, [rows, following]);

  useLayoutEffect(() => {
    if (jumps === 0) return;
    landing.current = Date.now() + 400;
    list.current?.scrollToIndex(log.view.at, { align: "center" });
  }, [log, jumps]);

  const show = (index: number, among = matches) => {
    const match = among.at(index % among.length);
    if (!match) return;
    const n = among.indexOf(match);
    setAt(n);
    setFollowing(false);
    // One step of an agent has one cursor, however many lines it has.
    void log.jump(match.cursor, words, n - among.findIndex(({ cursor }) => cursor === match.cursor));
  };
  const toStart = () => (setFollowing(false), void log.jump(logStart));
  const scrolled = (offset: number) => {
    if (following && offset < lastOffset.current && below() > 60 && !shift) setFollowing(false);
    lastOffset.current = offset;
    if (!following) void fill();
  };
  /** Judges by the reader's input and not by the scroll position, which fast output resets too soon. */
  const steer = (by: number) => {
    if (by < 0 && list.current?.scrollOffset) setFollowing(false);
    if (by > 0 && atEnd && below() < 2) setFollowing(true);
  };

  return (
    <div className="card log">
      <form
        className="toolbar"
        role="search"
        onSubmit={(e) => {
          e.preventDefault();
          // After the last match it searches again, since the log may have grown.
          if (at + 1 < matches.length) show(at + 1);
          else if (words) search.mutate(words, { onSuccess: (found) => show(matches.length, found.matches) });
        }}
      >
        <label className="search">
          <Search aria-hidden />
          <input
            type="search"
            aria-label={w.log.search}
            placeholder={w.log.search}
            value={words}
            onChange={(e) => (setWords(e.target.value), search.reset())}
            onKeyDown={(e) => {
              if (e.key !== "Enter" || !e.shiftKey || e.nativeEvent.isComposing || matches.length === 0) return;
              e.preventDefault();
              show(at - 1);
            }}
          />
        </label>
        <span className="faint" role="status">
          {search.isPending ? w.loading : search.data && w.log.matches(at + 1, matches.length, !!search.data.more)}
        </span>
        {matches.length > 1 && (
          <>
            <button type="button" className="quiet icon" aria-label={w.log.previous} title={w.log.previous} onClick={() => show(at - 1)}>
              <ChevronUp aria-hidden />
            </button>
            <button type="button" className="quiet icon" aria-label={w.log.next} title={w.log.next} onClick={() => show(at + 1)}>
              <ChevronDown aria-hidden />
            </button>
          </>
        )}
        <div className="controls end">
          <button type="button" className="quiet icon" aria-label={w.log.start} title={w.log.start} onClick={toStart}>
            <ArrowUpToLine aria-hidden />
          </button>
          <button type="button" aria-pressed={following} onClick={() => setFollowing(!following)}>
            <ArrowDownToLine aria-hidden />
            {w.log.follow}
          </button>
        </div>
      </form>
      <Problem error={error} reading />
      <Problem error={search.error} />
      {rows.length === 0 ? (
        <p className="loading">{loaded ? w.log.empty : w.loading}</p>
      ) : (
        <VList
          ref={list}
          className="lines"
          role="region"
          aria-label={w.task.tabs.log}
          tabIndex={0}
          data={rows}
          shift={shift}
          onScroll={scrolled}
          onWheel={(e) => steer(e.deltaY)}
          onKeyDown={(e) => (e.key === "End" ? setFollowing(true) : e.key === "Home" ? toStart() : steer(directions[e.key] ?? 0))}
        >
          {(text, i) => <Row text={text} marked={search.data ? search.variables : ""} current={(matches.length > 0 || !!linked) && i === currentRow} />}
        </VList>
      )}
    </div>
  );
}
