// What one tab shows: its boxes, its answer and its selected object. page.py makes the content.

const byId = (id) => document.getElementById(id);
const SELECTED_COLOR = "#b87400";
const FAINT_COLOR = "#6b7280";

class Viewer {
  constructor(content) {
    Object.assign(this, { content, answer: null, selectedId: null, isSelectedInFocus: false });
    this.onSelect = () => {};
    this.onPlace = null; // if set, it takes the next click's point
    this.hoverPlace = null;
    this.camera = new Camera(byId("room"));
    this.surface = new Surface(byId("room"), this.camera, content);
    this.overlay = new Overlay(byId("lines"), byId("badges"), this.camera);
    if (!this.surface.gl) byId("hint").textContent = "This browser has no WebGL 2, so only boxes are drawn.";
    this.listen();
    this.showStorey(0);
    this.setPanels(content.panels);
    if (content.answers.length) this.setAnswer(content.answers[0]);
  }

  listen() {
    const { content } = this;
    const offer = (id, names, choose) => {
      byId(id).append(...names.map((name) => element("option", {}, name)));
      byId(id).hidden = names.length < 2;
      byId(id).onchange = () => {
        choose(byId(id).selectedIndex);
        this.refresh();
      };
    };
    offer("panel", content.panels.map((panel) => panel.name), () => this.select(null));
    offer("storey", content.storeys.map((_, i) => `Storey ${i}`), (i) => this.showStorey(i));
    offer("sentences", content.answers.map((answer) => answer.sentence), (i) => this.setAnswer(content.answers[i]));
    byId("all").onchange = () => this.refresh();
    byId("reset").onclick = () => this.showStorey(this.surface.storey);
    byId("room").addEventListener("webglcontextlost", (event) => event.preventDefault());
    byId("room").addEventListener("webglcontextrestored", () => {
      this.surface.upload();
      this.redraw();
    });
    new ResizeObserver(() => this.redraw()).observe(byId("view"));
    this.camera.listen({
      onMove: () => this.redraw(),
      onClick: (place) => this.click(place),
      onHover: (place) => this.hover(place),
    });
  }

  get items() {
    return this.panels[byId("panel").selectedIndex].objects;
  }

  get selected() {
    return this.items.find((item) => item.id === this.selectedId);
  }

  // Each with its item. An answer is about the first panel, and may outlive one of its objects.
  get answerRows() {
    const rows = (byId("panel").selectedIndex === 0 && this.answer?.rows) || [];
    const withItem = (row) => ({ ...row, item: this.items.find((item) => item.id === row.id) });
    return rows.map(withItem).filter((row) => row.item);
  }

  setPanels(panels) {
    for (const item of panels.flatMap((panel) => panel.objects)) item.rows = unpacked(item.rows, Uint32Array);
    this.panels = panels;
    this.refresh();
  }

  setAnswer(answer) {
    this.answer = answer;
    byId("panel").selectedIndex = 0;
    this.reveal(this.answerRows[0]?.item);
    this.select(null);
  }

  // An object that was chosen from a list may be hidden, so the way to it is cleared.
  select(item, isInFocus = false) {
    this.selectedId = item?.id ?? null;
    this.isSelectedInFocus = isInFocus;
    if (isInFocus) this.reveal(item);
    this.refresh();
    byId("objects").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
  }

  reveal(item) {
    if (!item) return;
    if (item.storey !== this.surface.storey) this.showStorey(item.storey);
    const middle = item.corners[0].map((value, i) => (value + item.corners[6][i]) / 2);
    const [x, y] = this.camera.project(middle) ?? [-1, -1];
    if (x < 0 || y < 0 || x > byId("view").clientWidth || y > byId("view").clientHeight) this.camera.target = middle;
  }

  showStorey(number) {
    this.surface.storey = byId("storey").selectedIndex = number;
    this.camera.frame(this.content.storeys[number].low, this.content.storeys[number].high);
    this.redraw();
  }

  // Of the objects that claim the vertex: one that is drawn, then the surest, then the smallest.
  ownerOf(vertex) {
    const isHidden = (item) => Number(!this.drawn.includes(item));
    const claims = this.items.filter((item) => item.rows.includes(vertex));
    return claims.sort((a, b) => isHidden(a) - isHidden(b) || b.score - a.score || a.rows.length - b.rows.length)[0];
  }

  click(place) {
    const vertex = this.surface.vertexAt(place);
    if (this.onPlace) return this.onPlace(vertex < 0 ? null : this.surface.position(vertex));
    const owner = this.ownerOf(vertex);
    this.select(owner, this.isSelectedInFocus && owner === this.selected);
  }

  // Only once the pointer rests, since each look costs a drawing.
  hover(place) {
    const tip = byId("tip");
    this.hoverPlace = place;
    clearTimeout(this.hoverTimer);
    tip.hidden = true;
    if (!place) return;
    this.hoverTimer = setTimeout(() => {
      const item = this.ownerOf(this.surface.vertexAt(place));
      if (!item) return;
      Object.assign(tip, { hidden: false, textContent: describe(item) });
      tip.style.left = `${Math.max(0, Math.min(place[0] + 14, byId("view").clientWidth - 290))}px`;
      tip.style.top = `${Math.min(place[1] + 14, byId("view").clientHeight - tip.offsetHeight)}px`;
    }, 150);
  }

  refresh() {
    const { selected, answerRows } = this;
    const lit = answerRows.map(({ item, color, role }) => ({ item, color, role }));
    lit.push(...this.items.filter((item) => item.role !== "object").map((item) => ({ ...item, item })));
    if (selected) lit.unshift({ item: selected, color: SELECTED_COLOR, role: this.isSelectedInFocus ? "target" : "" });
    const litOf = (item) => lit.find((entry) => entry.item === item);
    this.drawn = this.items.filter((item) => !item.isHidden || byId("all").checked || litOf(item));

    const isHere = (item) => item.storey === this.surface.storey;
    const marks = this.drawn.filter(isHere).map((item) => {
      if (litOf(item)) return { item, color: litOf(item).color, width: litOf(item).role === "anchor" ? 1.8 : 2.6 };
      return answerRows.length || item.isFaint ? { item, color: FAINT_COLOR, width: 0.6 } : { item, color: item.color, width: 1.1 };
    });
    this.overlay.show(marks.sort((a, b) => b.width - a.width), (item) => this.select(item, true));
    const inFocus = lit.filter(({ item, role }) => isHere(item) && ["target", "nearest"].includes(role));
    const tinted = lit.map(({ item, color }) => ({ rows: item.rows, color })).reverse();
    this.surface.highlight(tinted, inFocus.map(({ item }) => item.corners));
    this.listObjects();
    this.listAnswer();
    this.onSelect(selected);
    this.redraw();
  }

  // Fine-tuning takes every object that is not doubtful for the truth, so each can be checked here.
  listObjects() {
    const listed = this.items.filter((item) => !item.isDoubtful || this.drawn.includes(item));
    const focusedId = byId("objects").contains(document.activeElement) && document.activeElement.dataset.id;
    byId("count").textContent = `Objects: ${listed.length}`;
    byId("all-label").hidden = !this.items.some((item) => item.isHidden);
    byId("all-label").lastElementChild.textContent = `Show all ${this.items.length} boxes`;
    const line = (item) => this.line(item, item.color, item.score?.toFixed(2) ?? "", item.name === item.text ? "" : item.text);
    byId("objects").replaceChildren(...listed.map(line));
    if (focusedId) byId("objects").querySelector(`[data-id="${focusedId}"]`)?.focus({ preventScroll: true });
  }

  listAnswer() {
    const { answer } = this;
    if (!answer || byId("panel").selectedIndex) return byId("answer").replaceChildren();
    const line = (row) => this.line(row.item, row.color, `probability ${row.score.toFixed(2)}`, row.note);
    byId("answer").replaceChildren(
      element("h2", {}, answer.sentence),
      element("p", { className: answer.isError ? "error" : "" }, answer.verdict),
      element("ul", {}, ...this.answerRows.map(line)),
    );
  }

  line(item, color, score, note) {
    const number = element("span", { className: "number" }, item.id);
    number.style.background = color;
    const parts = [number, " ", element("b", {}, item.name), " ", element("span", { className: "score" }, score)];
    const button = element("button", { onclick: () => this.select(item, true) }, ...parts);
    if (note) button.append(" ", element("small", {}, note));
    button.dataset.id = item.id;
    button.setAttribute("aria-current", item.id === this.selectedId);
    return element("li", {}, button);
  }

  // Nothing is drawn while nothing changes.
  redraw() {
    this.hover(this.hoverPlace); // another object may now be under a resting pointer
    this.frameRequest ??= requestAnimationFrame(() => {
      this.frameRequest = null;
      this.surface.draw();
      this.overlay.draw();
    });
  }
}

const viewer = new Viewer(JSON.parse(byId("content").textContent));
