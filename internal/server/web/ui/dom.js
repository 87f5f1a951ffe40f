// Every node is made here, and a string only ever becomes a text node.

const present = (value) => value !== undefined && value !== null && value !== false;
const flatten = (children) => children.flat(Infinity).filter((child) => present(child) && child !== '');

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) node[name] = value;
    else if (present(value)) node.setAttribute(name, value);
  }
  node.append(...flatten(children));
  return node;
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// render changes only what differs, so that a refresh leaves the focus, the
// selection and unfolded details as they are.
export function render(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, h('div', {}, children));
  if (document.activeElement !== focused) focused.focus({ preventScroll: true }); // a node that moves loses it
}

// A node with a data-key keeps its state when it moves. Any other is matched by position.
const keyOf = (node) => node?.dataset?.key;

function patchChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  const byKey = new Map([...old.childNodes].map((node) => [keyOf(node), node]));
  wanted.forEach((node, i) => {
    const here = old.childNodes[i] ?? null;
    const key = keyOf(node);
    const same = key === keyOf(here) ? here : key && byKey.get(key);
    byKey.delete(key);
    if (!same || same !== here) old.insertBefore(same || node, here);
    if (same) patch(same, node);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName) {
    old.replaceWith(fresh);
  } else if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else {
    for (const name of old.getAttributeNames()) {
      if (name !== 'open' && !fresh.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    old.onclick = fresh.onclick;
    patchChildren(old, fresh);
  }
}
