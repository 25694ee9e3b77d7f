// Building nodes. A string only ever becomes a text node.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter(Boolean);

/** `kind` is "tag.class.class". Children that are false or empty are left out. */
export function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of present(children)) node.append(child);
  return node;
}

export function icon(name, node = make("i")) {
  node.classList.add("icon");
  node.style.maskImage = `url(icons/${name}.svg)`;
  node.ariaHidden = "true";
  return node;
}

/** It ignores presses until `press` has ended, so that a double click acts once. */
export function button(label, press, style = "") {
  const node = make(`button.${style}`, label);
  node.type = "button";
  return onPress(node, press);
}

export function onPress(node, press) {
  node.addEventListener("click", async () => {
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    try {
      await press();
    } finally {
      node.ariaBusy = null;
    }
  });
  return node;
}

/** A tick or a cross, which a screen reader also tells apart. */
export function mark(good) {
  const node = make(`span.mark.${good ? "good" : "bad"}`, icon(good ? "check" : "close"));
  return Object.assign(node, { role: "img", ariaLabel: good ? "Succeeded" : "Failed" });
}

export const empty = (title, advice) => make("div.empty", make("h3", title), make("p", advice));

export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** Runs `work` once at a time. Requests that come meanwhile share one more run. */
export function coalesced(work) {
  let last = Promise.resolve();
  let next = null;
  const start = () => {
    next = null;
    return work();
  };
  return () => (next ??= last = last.then(start, start));
}

/** Keeps the end of a box in view as it grows, until the person scrolls away from it. */
export function followEnd(box, ...contents) {
  let follows = true;
  let top = 0;
  const go = () => {
    if (follows) box.scrollTop = box.scrollHeight;
    top = box.scrollTop;
  };
  box.addEventListener("scroll", () => {
    const atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 24;
    follows = atEnd || (follows && box.scrollTop >= top);
    top = box.scrollTop;
  });
  const observer = new ResizeObserver(go);
  for (const each of [box, ...contents]) observer.observe(each);
  return (wanted = true) => {
    follows = wanted;
    go();
  };
}

/** What is in view stays there while `change` adds to the top of the box. */
export async function keepingPlace(box, change) {
  const below = box.scrollHeight - box.scrollTop;
  await change();
  box.scrollTop = box.scrollHeight - below;
}

/** On a narrow screen, one pane is shown at a time. */
export function showPane(name) {
  document.body.dataset.pane = name;
  for (const tab of document.querySelectorAll("nav button")) {
    tab.ariaPressed = String(tab.dataset.pane === name);
  }
}
