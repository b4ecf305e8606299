// Returns the page as a reader sees it: open shadow trees are put in place, and scripts, their
// stand-ins and every declaration of the old charset are left out.
(limit) => {
  const inert = document.implementation.createHTMLDocument("");
  const skipped = 'script:not([type="application/ld+json"]), noscript, template, meta[charset], meta[http-equiv="content-type" i]';
  // A form's fields hide its properties of the same name.
  const read = (type, name, node) => Reflect.get(type.prototype, name, node);
  const copy = (node, parent) => {
    if (node instanceof Text) return parent.appendChild(inert.createTextNode(node.data));
    if (!(node instanceof Element) || Element.prototype.matches.call(node, skipped)) return null;
    const twin = parent.appendChild(inert.importNode(node, false));
    const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    const children = slotted.length ? slotted : read(Node, "childNodes", read(Element, "shadowRoot", node) ?? node);
    for (const child of children) copy(child, twin);
    return twin;
  };
  const root = copy(document.documentElement, inert.createElement("div"));
  const meta = inert.createElement("meta");
  meta.setAttribute("charset", "utf-8");
  (root.querySelector("head") ?? root).prepend(meta);
  return { url: location.href, html: ("<!DOCTYPE html>\n" + root.outerHTML).slice(0, limit).toWellFormed() };
}
