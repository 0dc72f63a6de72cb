// Says which objects the pointer means. Places are in CSS pixels.

const LEAST_SEEN = 0.05; // of the rectangle around a box; with less of its surface in sight, it is unseen

// Whether the place lies in the convex hull of the corners: they then surround it.
function isAmong([x, y], corners) {
  if (corners.includes(null)) return false;
  const angles = corners.map((corner) => Math.atan2(corner[1] - y, corner[0] - x)).sort((a, b) => a - b);
  return angles.every((angle, i) => (angles[i + 1] ?? angles[0] + 2 * Math.PI) - angle < Math.PI);
}

function areaAround(corners) {
  const span = (i) => Math.max(...corners.map((corner) => corner[i])) - Math.min(...corners.map((corner) => corner[i]));
  return span(0) * span(1);
}

class Picker {
  // Of the `items`, those in `drawn` have a box on show.
  constructor(surface, items, drawn) {
    Object.assign(this, { surface, items, drawn: new Set(drawn) });
  }

  // Best first: the owner of the surface there, and the boxes that could not be pointed at otherwise.
  itemsAt(place) {
    const owner = this.items[this.owners[this.surface.vertexAt(place)]];
    const boxes = [...this.drawn]
      .filter((item) => item !== owner && item.storey === this.surface.storey)
      .map((item) => ({ item, corners: item.corners.map((corner) => this.surface.camera.project(corner)) }))
      .filter(({ corners }) => isAmong(place, corners))
      .map(({ item, corners }) => ({ item, area: areaAround(corners) }))
      .sort((a, b) => a.area - b.area);
    const isUnseen = ({ item, area }) => this.pixelsOf(item) < LEAST_SEEN * area;
    const unseen = boxes.filter(isUnseen).map(({ item }) => item);
    if (!owner) return [...new Set([...unseen, ...boxes.map(({ item }) => item)])];
    return this.drawn.has(owner) ? [owner, ...unseen] : [...unseen, owner];
  }

  // For each vertex, an index into `items`: one that is drawn, then the most confident, then the smallest.
  get owners() {
    if (!this.ownerOfVertex) {
      this.ownerOfVertex = new Int32Array(this.surface.positions.length / 3).fill(-1);
      const claim = (a, b) => this.drawn.has(a) - this.drawn.has(b) || a.score - b.score || b.rows.length - a.rows.length;
      for (const [index, item] of [...this.items.entries()].sort((a, b) => claim(a[1], b[1]))) {
        for (const row of item.rows) this.ownerOfVertex[row] = index;
      }
    }
    return this.ownerOfVertex;
  }

  pixelsOf(item) {
    const { seen } = this.surface;
    if (seen !== this.counted) {
      const { owners } = this;
      Object.assign(this, { counted: seen, counts: new Uint32Array(this.items.length) });
      for (const vertex of seen) if (vertex >= 0 && owners[vertex] >= 0) this.counts[owners[vertex]]++;
    }
    return this.counts[this.items.indexOf(item)];
  }
}
