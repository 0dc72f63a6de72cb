// The boxes' outlines and numbered badges, drawn over the room.

const EDGES = [0, 1, 2, 3].flatMap((i) => [[i, (i + 1) % 4], [i + 4, ((i + 1) % 4) + 4], [i, i + 4]]);
const MOST_BADGES = 150;
// The shifts that a badge may make, in pixels, shortest first.
const SHIFTS = Array.from({ length: 31 * 31 }, (_, i) => [13 * ((i % 31) - 15), 10 * (Math.floor(i / 31) - 15)])
  .sort((a, b) => Math.hypot(...a) - Math.hypot(...b));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children); // as text, never as markup
  return made;
}

class Overlay {
  constructor(canvas, holder, camera) {
    Object.assign(this, { canvas, holder, camera, marks: [] });
  }

  // Each mark has an `item`, a `color` and a line `width`. The first get the best places.
  show(marks, onSelect) {
    this.marks = marks;
    const badged = marks.slice(0, MOST_BADGES);
    for (const mark of badged) {
      const { item } = mark;
      const properties = { className: "number badge", title: describe(item), tabIndex: -1 };
      mark.badge = element("button", { ...properties, onclick: () => onSelect(item) }, item.id);
      mark.badge.style.background = mark.color;
    }
    this.holder.replaceChildren(...badged.map((mark) => mark.badge));
    for (const mark of badged) mark.size = [mark.badge.offsetWidth + 3, mark.badge.offsetHeight + 2];
  }

  draw() {
    const { canvas } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const taken = [];
    const strokes = this.marks.map((mark) => {
      const corners = mark.item.corners.map((corner) => this.camera.project(corner));
      const lines = EDGES.map(([a, b]) => [corners[a], corners[b]]);
      if (mark.badge) lines.push(this.placeBadge(mark, taken));
      return { mark, lines: lines.filter(([from, to]) => from && to) };
    });
    for (const { mark, lines } of strokes.reverse()) {
      Object.assign(pen, { strokeStyle: mark.color, lineWidth: mark.width });
      pen.globalAlpha = Math.min(1, 0.55 * mark.width);
      pen.beginPath();
      for (const [from, to] of lines) {
        pen.moveTo(...from);
        pen.lineTo(...to);
      }
      pen.stroke();
    }
  }

  // On top of its box, or as near as hides no other. Returns the line from the box to it.
  placeBadge({ item, badge, size }, taken) {
    const top = this.camera.project(item.corners[0].map((value, i) => (value + item.corners[2][i]) / 2));
    const view = [this.canvas.clientWidth, this.canvas.clientHeight];
    const isInView = (place) => place.every((value, i) => Math.abs(2 * value - view[i]) + size[i] <= view[i]);
    const isFree = (place) =>
      taken.every((other) => place.some((value, i) => 2 * Math.abs(value - other.place[i]) >= size[i] + other.size[i]));
    const shifted = ([dx, dy]) => [Math.round(top[0] + dx), Math.round(top[1] + dy)];
    const shift = top && isInView(top) && SHIFTS.find((by) => isInView(shifted(by)) && isFree(shifted(by)));
    badge.hidden = !shift;
    if (!shift) return [];
    const place = shifted(shift);
    taken.push({ place, size });
    badge.style.translate = `calc(${place[0]}px - 50%) calc(${place[1]}px - 50%)`;
    return [top, place];
  }
}

function describe(item) {
  return `${item.id}: ${item.text}${item.score === null ? "" : ` (${item.score.toFixed(2)})`}`;
}
