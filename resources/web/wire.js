// The WebSocket: calls, events, and coming back after a break.

const LARGEST_MESSAGE = 8 << 20;
const LONGEST_WAIT = 5000;
const QUIET = 20000; // a tunnel can die without closing, so silence is tested

const listeners = new Map();
const waiting = new Map();
let socket = null;
let numbers = 0;

export class Failure extends Error {
  constructor({ kind, cause, action = "" }) {
    super(`${cause} ${action}`.trim());
    this.kind = kind;
  }
}

const lost = () => new Failure({ kind: "Lost", cause: "The connection is lost." });

/** `types` are those of the server's events, or the page's own, which are in lower case. */
export function on(types, listener) {
  for (const type of types.split(" ")) {
    listeners.set(type, [...(listeners.get(type) ?? []), listener]);
  }
}

export function emit(type, event) {
  for (const listener of listeners.get(type) ?? []) listener(event);
}

export function call(command, given = {}) {
  return new Promise((resolve, reject) => {
    if (socket?.readyState !== WebSocket.OPEN) throw lost();
    const text = JSON.stringify({ id: ++numbers, command, arguments: given });
    if (new Blob([text]).size > LARGEST_MESSAGE) {
      throw new Failure({ kind: "Refused", cause: `That is over ${LARGEST_MESSAGE >> 20} MiB.` });
    }
    waiting.set(numbers, { resolve, reject });
    socket.send(text);
  });
}

/** Emits "hello" whenever events may have been missed, "lost", and at last "refused". */
export async function stayConnected(token) {
  for (let wait = 250; ; wait = Math.min(wait * 2, LONGEST_WAIT)) {
    // A WebSocket does not say why it was refused, and a request does.
    const answer = await ask(token).catch(() => null);
    if (answer?.status === 401) return emit("refused");
    if (answer?.about) {
      emit("about", answer.about);
      if (await listen(token)) wait = 125;
    }
    emit("lost");
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
}

async function ask(token) {
  const headers = { Authorization: `Bearer ${token}` };
  const answer = await fetch("api", { headers, signal: AbortSignal.timeout(QUIET) });
  return { status: answer.status, about: answer.ok && (await answer.json()) };
}

/** Ends with the connection, and says whether there was one. */
function listen(token) {
  return new Promise((resolve) => {
    socket = new WebSocket(`ws://${location.host}/api/socket`, ["backtrail", `token.${token}`]);
    let opened = false;
    let silences = 0;
    const watch = setInterval(() => {
      if (++silences > 3) end();
      else if (silences === 2) call("permissions").catch(() => {});
    }, QUIET);
    const end = () => {
      clearInterval(watch);
      socket.onmessage = socket.onclose = null;
      socket.close();
      for (const { reject } of waiting.values()) reject(lost());
      waiting.clear();
      resolve(opened);
    };
    socket.onclose = end;
    socket.onmessage = ({ data }) => {
      [opened, silences] = [true, 0];
      take(JSON.parse(data));
    };
  });
}

function take({ hello, event, id, result, error }) {
  if (hello) return emit("hello");
  if (event) return emit(event.type, event);
  const asker = waiting.get(id);
  waiting.delete(id);
  if (error) asker?.reject(new Failure(error));
  else asker?.resolve(result);
}
