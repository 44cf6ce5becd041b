// The page's line to its server. It polls, since a browser allows only six open streams to a host.

export const SILENT_S = 2.5; // a daemon says something every second
const LIVE_MS = 50;
const IDLE_MS = 400;

export async function fetchJson(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response.json();
}

/** Gives each piece of news to `take`. A hidden tab asks for none, and catches up when it is shown. */
export class Link {
  news = null; // the server's last word, unless the tab has been hidden since
  #heard_ms = performance.now();

  constructor(take) {
    this.#follow(take);
  }

  get isLost() {
    return performance.now() - this.#heard_ms > 1000 * SILENT_S;
  }

  async #follow(take) {
    for (let server, serial = 0; ; ) {
      const news = document.hidden ? null : await fetchJson(`news/${serial}`).catch(() => null);
      if (news && news.server !== (server ??= news.server)) return location.reload();
      if (news || document.hidden) [this.news, this.#heard_ms] = [news, performance.now()];
      if (news) {
        serial = news.serial ?? 0;
        take(news);
      }
      await new Promise((wake) => setTimeout(wake, news?.messages ? LIVE_MS : IDLE_MS));
    }
  }
}
