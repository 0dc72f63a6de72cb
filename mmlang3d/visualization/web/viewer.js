// What one tab shows: its boxes, its answer and its selected object. page.py makes the content.

const byId = (id) => document.getElementById(id);
const SELECTED_COLOR = "#b87400";
const FAINT_COLOR = "#6b7280";
const MOST_IN_TIP = 3;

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
    new ResizeObserver(() => this.scrollToSelected()).observe(byId("objects"));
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
    const items = new Map(this.items.map((item) => [item.id, item]));
    return rows.map((row) => ({ ...row, item: items.get(row.id) })).filter((row) => row.item);
  }

  setPanels(panels) {
    for (const item of panels.flatMap((panel) => panel.objects)) item.rows = unpacked(item.rows, Uint32Array);
    this.panels = panels;
    this.refresh();
  }

  setAnswer(answer) {
    this.answer = answer;
    byId("panel").selectedIndex = 0;
    this.reveal(this.answerRows.map((row) => row.item));
    this.select(null);
  }

  // An object that was chosen from a list may be hidden, so the way to it is cleared.
  select(item, isInFocus = false) {
    this.selectedId = item?.id ?? null;
    this.isSelectedInFocus = isInFocus;
    if (isInFocus && item) this.reveal([item]);
    this.refresh();
    this.scrollToSelected();
  }

  scrollToSelected() {
    byId("objects").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
  }

  // Shows the storey of the first, with all of them that are on it.
  reveal(items) {
    if (!items.length) return;
    const { storey } = items[0];
    if (storey !== this.surface.storey) this.showStorey(storey);
    this.camera.include(items.filter((item) => item.storey === storey).map((item) => item.corners));
  }

  showStorey(number) {
    this.surface.storey = byId("storey").selectedIndex = number;
    this.camera.frame(this.content.storeys[number].low, this.content.storeys[number].high);
    this.redraw();
  }

  // Where several objects share the place, each click goes on to the next.
  click(place) {
    if (this.onPlace) {
      const vertex = this.surface.vertexAt(place);
      return this.onPlace(vertex < 0 ? null : this.surface.position(vertex));
    }
    const items = this.picker.itemsAt(place);
    const item = items[(items.indexOf(this.selected) + 1) % items.length];
    this.select(item, this.isSelectedInFocus && item === this.selected);
  }

  // Only once the pointer rests, since each look costs a drawing.
  hover(place) {
    const tip = byId("tip");
    this.hoverPlace = place;
    clearTimeout(this.hoverTimer);
    tip.hidden = true;
    if (!place) return;
    this.hoverTimer = setTimeout(() => {
      const items = this.picker.itemsAt(place).slice(0, MOST_IN_TIP);
      if (!items.length) return;
      Object.assign(tip, { hidden: false, textContent: items.map(describe).join("\n") });
      tip.style.left = `${Math.max(0, Math.min(place[0] + 14, byId("view").clientWidth - 290))}px`;
      tip.style.top = `${Math.min(place[1] + 14, byId("view").clientHeight - tip.offsetHeight)}px`;
    }, 150);
  }

  refresh() {
    const { selected, answerRows } = this;
    const lit = answerRows.map(({ item, color, role }) => ({ item, color, role }));
    lit.push(...this.items.filter((item) => item.role !== "object").map((item) => ({ ...item, item })));
    const role = this.isSelectedInFocus ? "target" : lit.find(({ item }) => item === selected)?.role;
    if (selected) lit.unshift({ item: selected, color: SELECTED_COLOR, role });
    const firsts = new Map(lit.reverse().map((entry) => [entry.item, entry]));
    const litOf = (item) => firsts.get(item);
    this.drawn = this.items.filter((item) => !item.isHidden || byId("all").checked || litOf(item));
    this.picker = new Picker(this.surface, this.items, this.drawn);

    const isHere = (item) => item.storey === this.surface.storey;
    const marks = this.drawn.filter(isHere).map((item) => {
      if (litOf(item)) return { item, color: litOf(item).color, width: litOf(item).role === "anchor" ? 1.8 : 2.6 };
      return answerRows.length || item.isFaint ? { item, color: FAINT_COLOR, width: 0.6 } : { item, color: item.color, width: 1.1 };
    });
    this.overlay.show(marks.sort((a, b) => b.width - a.width), (item) => this.select(item, true));
    const tint = ({ item, color, role }) => ({ rows: item.rows, color, isInFocus: ["target", "nearest"].includes(role) });
    this.surface.highlight([...firsts.values()].map(tint).sort((a, b) => a.isInFocus - b.isInFocus));
    this.listObjects();
    this.listAnswer();
    this.onSelect(selected);
    this.redraw();
  }

  // Fine-tuning takes every confident object for ground truth, so each can be checked here.
  listObjects() {
    const listed = this.items.filter((item) => item.isConfident || this.picker.drawn.has(item));
    const focusedId = byId("objects").contains(document.activeElement) && document.activeElement.dataset.id;
    byId("count").textContent = `Objects: ${listed.length}`;
    byId("all-label").hidden = !this.items.some((item) => item.isHidden);
    byId("all-label").lastElementChild.textContent = `Show all ${this.items.length} boxes`;
    const line = (item) => this.line(item, item.color, item.score?.toFixed(2) ?? "", item.name === item.text ? "" : item.text, item.note);
    byId("objects").replaceChildren(...listed.map(line));
    if (focusedId) byId("objects").querySelector(`[data-id="${focusedId}"]`)?.focus({ preventScroll: true });
  }

  listAnswer() {
    const { answer } = this;
    if (!answer || byId("panel").selectedIndex) return byId("answer").replaceChildren();
    const where = ({ storey }) => (this.content.storeys.length > 1 ? `on storey ${storey}` : "");
    const line = (row) => this.line(row.item, row.color, `probability ${row.score.toFixed(2)}`, row.note, where(row.item));
    byId("answer").replaceChildren(
      element("h2", { title: answer.sentence }, answer.sentence),
      element("p", { className: answer.isError ? "error" : "", title: answer.verdict }, answer.verdict),
      element("ul", {}, ...this.answerRows.map(line)),
    );
  }

  line(item, color, score, ...notes) {
    const number = element("span", { className: "number" }, item.id);
    number.style.background = color;
    const parts = [number, " ", element("b", {}, item.name), " ", element("span", { className: "score" }, score)];
    const button = element("button", { onclick: () => this.select(item, true) }, ...parts);
    for (const note of notes.filter(Boolean)) button.append(" ", element("small", {}, note));
    button.dataset.id = item.id;
    button.setAttribute("aria-current", item.id === this.selectedId);
    return element("li", {}, button);
  }

  // Nothing is drawn while nothing changes.
  redraw() {
    this.surface.forgetSeen();
    this.hover(this.hoverPlace); // another object may now be under a resting pointer
    this.frameRequest ??= requestAnimationFrame(() => {
      this.frameRequest = null;
      this.surface.draw();
      this.overlay.draw();
    });
  }
}

const viewer = new Viewer(JSON.parse(byId("content").textContent));
