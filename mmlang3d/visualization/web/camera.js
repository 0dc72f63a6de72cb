// A camera that orbits a point, and the gestures that move it. Lengths are metres, with z up.

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const along = (start, direction, length) => start.map((value, i) => value + length * direction[i]);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

class Camera {
  static FOCAL = 3.2; // in half heights of the view

  constructor(element) {
    this.element = element;
  }

  // Looks at the whole of the box from `low` to `high`, from where scene.png does.
  frame(low, high) {
    this.radius = this.aimAt(low, high);
    this.azimuth = (-65 * Math.PI) / 180;
    this.elevation = (52 * Math.PI) / 180;
  }

  // Steps back or aside, if need be, until each of the `boxes` is in view. Each is given by its corners.
  include(boxes) {
    const view = [this.element.clientWidth, this.element.clientHeight];
    const isInView = (corners) => {
      const place = this.project(corners[0].map((value, i) => (value + corners[6][i]) / 2));
      return place?.every((value, i) => Math.abs(value / view[i] - 0.5) < 0.46);
    };
    if (boxes.every(isInView)) return;
    const { distance } = this;
    const extreme = (pick) => boxes.flat().reduce((a, b) => a.map((value, i) => pick(value, b[i])));
    this.aimAt(extreme(Math.min), extreme(Math.max));
    this.distance = Math.max(distance, this.distance);
  }

  // From just far enough to see the box from `low` to `high`. Returns half of its diagonal.
  aimAt(low, high) {
    const { clientWidth, clientHeight } = this.element;
    const radius = Math.max(0.1, Math.hypot(...low.map((value, i) => high[i] - value)) / 2);
    this.target = low.map((value, i) => (value + high[i]) / 2);
    this.distance = 1.02 * Camera.FOCAL * radius * Math.max(1, clientHeight / clientWidth);
    return radius;
  }

  // The directions to the right, upwards and towards the viewer.
  get axes() {
    const [cos, sin] = [Math.cos(this.azimuth), Math.sin(this.azimuth)];
    const [level, rise] = [Math.cos(this.elevation), Math.sin(this.elevation)];
    return [[-sin, cos, 0], [-cos * rise, -sin * rise, level], [cos * level, sin * level, rise]];
  }

  get eye() {
    return along(this.target, this.axes[2], this.distance);
  }

  get pixelsAtOneMetre() {
    return (Camera.FOCAL * this.element.clientHeight) / 2;
  }

  // The place in the view, in CSS pixels; null for a point behind the camera.
  project(point) {
    const offset = along(point, this.eye, -1);
    const [right, up, back] = this.axes.map((axis) => dot(axis, offset));
    if (back > -0.01) return null;
    const scale = this.pixelsAtOneMetre / -back;
    const { clientWidth, clientHeight } = this.element;
    return [clientWidth / 2 + scale * right, clientHeight / 2 - scale * up];
  }

  // From the room to WebGL's clip space, row by row.
  get matrix() {
    const [near, far] = [this.distance / 50, this.distance + 4 * this.radius];
    const [right, up, back] = this.axes.map((axis) => [...axis, -dot(axis, this.eye)]);
    const times = (row, factor) => row.map((value) => value * factor);
    const depth = times(back, (far + near) / (near - far));
    depth[3] += (2 * far * near) / (near - far);
    const aspect = this.element.clientWidth / this.element.clientHeight;
    const rows = [times(right, Camera.FOCAL / aspect), times(up, Camera.FOCAL), depth];
    return [...rows.flat(), ...times(back, -1)];
  }

  orbit(dx, dy) {
    this.azimuth -= dx / 150;
    this.elevation = clamp(this.elevation + dy / 150, 0.05, Math.PI / 2);
  }

  pan(dx, dy) {
    const [right, up] = this.axes;
    const metres = this.distance / this.pixelsAtOneMetre;
    this.target = along(along(this.target, right, -dx * metres), up, dy * metres);
  }

  zoom(factor) {
    this.distance = clamp(this.distance * factor, 0.3, 20 * this.radius);
  }

  // A press that hardly moves is a click. `onClick` and `onHover` get a place in the view.
  listen({ onMove, onClick, onHover }) {
    const pointers = new Map();
    const on = (type, act) => this.element.addEventListener(type, act, { passive: false });
    let travel = 0;
    on("pointerdown", (event) => {
      onHover(null);
      this.element.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
      travel = pointers.size > 1 || event.button ? Infinity : 0;
    });
    on("pointermove", (event) => {
      const [before, now] = [pointers.get(event.pointerId), [event.offsetX, event.offsetY]];
      if (!before) return onHover(now);
      const [dx, dy] = [now[0] - before[0], now[1] - before[1]];
      const other = [...pointers.values()].find((place) => place !== before);
      pointers.set(event.pointerId, now);
      travel += Math.hypot(dx, dy);
      if (travel < 4) return;
      if (other) {
        const span = ([x, y]) => 1 + Math.hypot(x - other[0], y - other[1]);
        this.zoom(span(before) / span(now));
        this.pan(dx / 2, dy / 2);
      } else if (event.shiftKey || event.buttons > 1) this.pan(dx, dy);
      else this.orbit(dx, dy);
      onMove();
    });
    on("pointerup", (event) => {
      if (pointers.delete(event.pointerId) && travel < 4) onClick([event.offsetX, event.offsetY]);
    });
    on("pointercancel", (event) => pointers.delete(event.pointerId));
    on("pointerleave", () => onHover(null));
    on("contextmenu", (event) => event.preventDefault());
    on("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(clamp(event.deltaY * (event.deltaMode ? 30 : 1), -200, 200) / 600));
      onMove();
    });
    on("keydown", (event) => {
      const turns = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] };
      const zooms = { "+": 0.85, "=": 0.85, "-": 1 / 0.85 };
      if (event.key in turns) this.orbit(...turns[event.key]);
      else if (event.key in zooms && !event.ctrlKey && !event.metaKey) this.zoom(zooms[event.key]);
      else return;
      event.preventDefault();
      onMove();
    });
  }
}
