import { get } from "../api/http";
import type { LogPage } from "../api/schema";
import { plain, timeZone } from "../format";
import { hasEnded } from "./marks";

export const logStart = "0.0";

const pageSize = 128 << 10;
/** The most pages of a log that are held at once. */
const pagesKept = 8;
/** A longer line is shown as several rows, so that no row is too tall to lay out. */
const longestRow = 2000;

interface Page {
  /** The cursor at which it begins, or nothing at the log's beginning. */
  start?: string;
  end: string;
  text: string;
}

interface LogView {
  rows: string[];
  loaded: boolean;
  atEnd: boolean;
  /** The last change was at the top, so the scroll position should be kept from the bottom. */
  shift: boolean;
  /** How many jumps there have been. The row that the last one went to is `at`. */
  jumps: number;
  /** The row that the last jump went to. It keeps to its text as the window slides. */
  at: number;
  error: Error | null;
}

function rowsOf(pages: Page[]): string[] {
  const text = pages.map((page) => page.text).join("");
  const lines = text ? text.replace(/\n$/, "").split("\n") : [];
  return lines.flatMap((line) => (line.length > longestRow ? (line.match(new RegExp(`.{1,${longestRow}}`, "gsu")) ?? []) : line));
}

/** A window onto a log of any size, which slides as the reader nears either edge. It reads one page at a time. */
export class LogWindow {
  view: LogView = { rows: [], loaded: false, atEnd: false, shift: false, jumps: 0, at: -Infinity, error: null };
  /** The window reaches the end of a log to which nothing more is being written. */
  complete = false;
  private pages: Page[] = [];
  private reading?: AbortController;
  /** The read in progress is only waiting for more output, so any other read may cancel it. */
  private waiting = false;
  private listener?: () => void;

  constructor(private readonly id: number) {}

  subscribe = (listener: () => void) => {
    this.listener = listener;
    return () => this.reading?.abort();
  };

  snapshot = () => this.view;

  /** Something may have been written since the last read, as after a retry. */
  reopen() {
    this.complete = false;
  }

  /** Shows the last page, if that is still wanted once it has come. */
  async toEnd(wanted: () => boolean) {
    const page = await this.read({ before: "end" }, true);
    if (!page || !wanted()) return;
    this.pages = [{ start: page.start, end: page.cursor, text: plain(page.log) }];
    this.show({ loaded: true, atEnd: !page.more, shift: false, at: -Infinity });
  }

  /** Shows what is around a cursor. The row to go to is the first there that has the words, after skip others. */
  async jump(cursor: string, words = "", skip = 0) {
    const page = await this.read({ cursor }, true);
    if (!page) return;
    const pages: Page[] = [];
    if (cursor !== logStart) {
      const before = await this.read({ before: cursor }, true);
      if (!before) return;
      pages.push({ start: before.start, end: cursor, text: plain(before.log) });
    }
    const first = rowsOf(pages).length - (pages[0]?.text.endsWith("\n") === false ? 1 : 0);
    this.pages = [...pages, { end: page.cursor, text: plain(page.log), start: pages[0] && cursor }];
    const found = rowsOf(this.pages).flatMap((row, i) => (i >= first && row.toLowerCase().includes(words.toLowerCase()) ? i : []));
    this.complete = false;
    this.show({ loaded: true, atEnd: !page.more, shift: false, jumps: this.view.jumps + 1, at: found[skip] ?? Math.max(first, 0) });
  }

  async earlier() {
    const before = this.pages[0]?.start;
    if (!before) return;
    // Only one end changes at a time, or the scroll position could not be kept.
    if (this.pages.length >= pagesKept && (!this.reading || this.waiting)) {
      this.pages.pop();
      this.complete = false;
      this.show({ atEnd: false, shift: false });
    }
    const page = await this.read({ before }, this.waiting);
    if (!page) return;
    this.pages.unshift({ start: page.start, end: before, text: plain(page.log) });
    this.show({ shift: true });
  }

  /** Adds what follows. With wait, the hub holds the request for a second if there is nothing yet. */
  async later(wait = false) {
    const last = this.pages.at(-1);
    if (!last || this.reading) return;
    if (this.pages.length > pagesKept) {
      this.pages.shift();
      this.show({ shift: true });
    }
    const page = await this.read({ cursor: last.end, follow_sec: wait ? 1 : 0 }, false);
    if (!page) return;
    this.complete = !page.more && hasEnded(page);
    if (last.text.length < pageSize / 2) Object.assign(last, { end: page.cursor, text: last.text + plain(page.log) });
    else if (page.log) this.pages.push({ start: last.end, end: page.cursor, text: plain(page.log) });
    if (page.log || this.view.error || this.view.atEnd === page.more) this.show({ atEnd: !page.more, shift: false });
  }

  /** Returns nothing if another read is in progress, if one cancels this read, or if it fails. */
  private async read(query: { cursor?: string; before?: string; follow_sec?: number }, first: boolean): Promise<LogPage | undefined> {
    if (this.reading && !first) return;
    this.reading?.abort();
    const mine = (this.reading = new AbortController());
    this.waiting = !!query.follow_sec;
    try {
      return await get("/tasks/{id}/log", { id: this.id, size: pageSize, zone: timeZone, ...query }, mine.signal);
    } catch (error) {
      if (!mine.signal.aborted) this.show({ error: error as Error });
    } finally {
      if (this.reading === mine) [this.reading, this.waiting] = [undefined, false];
    }
  }

  private show(change: Partial<LogView>) {
    const rows = rowsOf(this.pages);
    const at = this.view.at + (change.shift ? rows.length - this.view.rows.length : 0);
    this.view = { ...this.view, error: null, rows, at, ...change };
    this.listener?.();
  }
}
