import type { Parent, PhrasingContent, Root } from "mdast";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { useWords } from "../words";

/** Links a Hermes report's [1] to its finding, and [S1] to its source. */
function citations() {
  const walk = (parent: Parent, inListItem: boolean) => {
    if (parent.type === "link") return;
    parent.children = parent.children.flatMap((node, position): Parent["children"] => {
      if ("children" in node) walk(node, parent.type === "listItem");
      if (node.type !== "text") return [node];
      return node.value.split(/(\[S?\d+\])/).map((value, i, parts): PhrasingContent => {
        if (i % 2 === 0) return { type: "text", value };
        const id = `cite-${value.slice(1, -1)}`;
        const defines = position === 0 && i === 1 && !parts[0] && (value[1] === "S" ? inListItem : parent.type === "strong");
        const children: PhrasingContent[] = [{ type: "text", value }];
        return defines ? { type: "emphasis", children, data: { hName: "span", hProperties: { id } } } : { type: "link", url: `#${id}`, children };
      });
    });
  };
  return (tree: Root) => walk(tree, false);
}

/** An image is never loaded: its address could tell an outside server what a worker has read. */
function Image({ alt }: { alt?: string }) {
  const w = useWords();
  return <span className="faint">{`[${w.task.image}${alt ? `: ${alt}` : ""}]`}</span>;
}

const components: Components = {
  img: Image,
  h1: "h3",
  h2: "h4",
  h3: "h5",
  h4: "h6",
  h5: "h6",
  input: ({ checked }) => (checked ? "☑" : "☐"),
  pre: ({ children }) => <pre tabIndex={0}>{children}</pre>,
  table: ({ children }) => (
    <div className="scrolls" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
  a({ href = "", id, children }) {
    if (href.startsWith("#")) return <a {...{ href, id }}>{children}</a>;
    if (!/^https?:\/\//i.test(href)) return children;
    return (
      <a href={href} title={href} target="_blank" rel="noopener noreferrer">
        {children}
      </a>
    );
  },
};

/** HTML in the text is shown as text. */
export default function Markdown({ text, report }: { text: string; report: boolean }) {
  return (
    <div className="markdown">
      <ReactMarkdown remarkPlugins={report ? [remarkGfm, citations] : [remarkGfm]} components={components}>
        {text}
      </ReactMarkdown>
    </div>
  );
}
