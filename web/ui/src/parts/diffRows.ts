import parseDiff from "parse-diff";

/** One line of a diff on the page, or one piece of a long line. before and after are its numbers, which only the first piece has. */
export interface DiffRow {
  kind: "hunk" | "add" | "del" | "normal";
  text: string;
  before?: number;
  after?: number;
}

/** A longer line is laid out in pieces, so that all of it can be shown without freezing the page. */
const piece = /[^]{1,2000}/gu;

function inPieces(row: DiffRow): DiffRow[] {
  const [first = "", ...rest] = row.text.replace(/\r$/, "").match(piece) ?? [];
  return [{ ...row, text: first }, ...rest.map((text) => ({ kind: row.kind, text }))];
}

function rowOf(change: parseDiff.Change): DiffRow {
  if (change.content.startsWith("\\")) return { kind: "hunk", text: change.content };
  if (change.type === "normal") return { kind: "normal", text: change.content, before: change.ln1, after: change.ln2 };
  return change.type === "add" ? { kind: "add", text: change.content, after: change.ln } : { kind: "del", text: change.content, before: change.ln };
}

/** Returns the rows of one file's patch. A binary file has none, unless the hub gives its text, with a bar before each line. */
export function rowsOf(patch: string, binary: boolean): DiffRow[] {
  const barred = binary ? patch.split("\n").filter((line) => line.startsWith("| ")) : [];
  const decoded = barred.map((line, i): DiffRow => ({ kind: "add", text: `+${line.slice(2)}`, after: i + 1 }));
  const hunks = parseDiff(patch).flatMap((file) => file.chunks);
  return [...decoded, ...hunks.flatMap((hunk): DiffRow[] => [{ kind: "hunk", text: hunk.content }, ...hunk.changes.map(rowOf)])].flatMap(inPieces);
}
