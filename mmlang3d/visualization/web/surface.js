// Draws the room's points or faces with WebGL 2, and says which vertex is under the pointer.

const TINT = 160, FOCUS_TINT = 170; // out of 255
const VERTEX_SHADER = `
uniform mat4 matrix;
uniform vec3 eye;
uniform bool isFocusOnly;
uniform float pointSize;
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 color;
layout(location = 2) in float cuts; // the bits of cutaway.py
layout(location = 3) in vec4 tint;
out float hidden;
#ifdef PICKING
flat out vec4 paint;
#else
out vec4 paint;
#endif

bool isCutAway() {
  vec3 toEye = eye - position;
  return (int(cuts) & (16 | (toEye.x > 0.0 ? 1 : 2) | (toEye.y > 0.0 ? 4 : 8))) != 0;
}

void main() {
  hidden = float(isFocusOnly ? 255.0 * tint.a < ${TINT + 1}.0 : isCutAway() && tint.a == 0.0);
  gl_Position = matrix * vec4(position, 1.0);
  gl_PointSize = clamp(pointSize / gl_Position.w, 1.5, 40.0);
#ifdef PICKING
  paint = vec4(((ivec3(gl_VertexID + 1) >> ivec3(0, 8, 16)) & 255), 255) / 255.0;
#else
  float light = 0.6 + 0.6 * dot(color, vec3(1.0 / 3.0));
  paint = vec4(mix(color, tint.rgb * light, tint.a), 1.0);
#endif
}`;
const FRAGMENT_SHADER = `
precision highp float;
in float hidden;
#ifdef PICKING
flat in vec4 paint;
#else
in vec4 paint;
#endif
out vec4 pixel;

void main() {
  if (hidden > 0.5) discard;
#ifdef POINTS
  if (length(gl_PointCoord - 0.5) > 0.56) discard;
#endif
  pixel = paint;
}`;

function unpacked(base64, Kind) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Kind(bytes.buffer);
}

class Surface {
  constructor(canvas, camera, content) {
    Object.assign(this, { canvas, camera, content, hasFocus: false, storey: 0 });
    this.positions = unpacked(content.positions, Float32Array);
    this.tints = new Uint8Array((this.positions.length / 3) * 4);
    this.isMesh = content.triangles !== "";
    this.gl = canvas.getContext("webgl2", { antialias: this.isMesh });
    if (this.gl) this.upload();
  }

  upload() {
    const { gl, content } = this;
    const attribute = (location, values, width, type, isShare) => {
      gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
      gl.bufferData(gl.ARRAY_BUFFER, values, gl.STATIC_DRAW);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, width, type, isShare, 0, 0);
    };
    attribute(0, this.positions, 3, gl.FLOAT, false);
    attribute(1, unpacked(content.colors, Uint8Array), 3, gl.UNSIGNED_BYTE, true);
    attribute(2, unpacked(content.cuts, Uint8Array), 1, gl.UNSIGNED_BYTE, false);
    attribute(3, this.tints, 4, gl.UNSIGNED_BYTE, true); // last, so its buffer stays bound
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, unpacked(content.triangles, Uint32Array), gl.STATIC_DRAW);
    gl.enable(gl.DEPTH_TEST);
    gl.disable(gl.DITHER);
    this.programs = { shown: this.program(""), picking: this.program("#define PICKING\n") };
    this.offscreen = gl.createFramebuffer();
    this.offscreenParts = [gl.createRenderbuffer(), gl.createRenderbuffer()];
  }

  program(defines) {
    const { gl } = this;
    const program = gl.createProgram();
    const start = `#version 300 es\n${defines}${this.isMesh ? "" : "#define POINTS\n"}`;
    for (const [kind, code] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, start + code);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program));
    return program;
  }

  // Each of `tinted` has `rows` of vertices and a `color` as "#rrggbb". They are never cut away.
  // Nor is anything drawn over those with `isInFocus`.
  highlight(tinted) {
    this.tints.fill(0);
    for (const { rows, color, isInFocus } of tinted) {
      const tint = [1, 3, 5].map((start) => parseInt(color.slice(start, start + 2), 16));
      tint.push(isInFocus ? FOCUS_TINT : TINT);
      for (const row of rows) this.tints.set(tint, 4 * row);
    }
    this.gl?.bufferSubData(this.gl.ARRAY_BUFFER, 0, this.tints);
    this.hasFocus = tinted.some(({ isInFocus }) => isInFocus);
  }

  // To be called whenever the view changes.
  forgetSeen() {
    this.seenVertices = null;
  }

  draw() {
    if (!this.gl) return;
    const { canvas } = this;
    const sharpness = Math.min(devicePixelRatio, 2);
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((n) => Math.round(n * sharpness));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.gl.bindFramebuffer(this.gl.FRAMEBUFFER, null);
    this.render(this.programs.shown, width, height);
  }

  // The vertex at each pixel of the view, or -1, row by row from the bottom.
  get seen() {
    if (this.seenVertices) return this.seenVertices;
    const { gl } = this;
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const pixels = new Int32Array(width * height);
    if (gl) {
      gl.bindFramebuffer(gl.FRAMEBUFFER, this.offscreen);
      const parts = [[gl.RGBA8, gl.COLOR_ATTACHMENT0], [gl.DEPTH_COMPONENT24, gl.DEPTH_ATTACHMENT]];
      parts.forEach(([format, attachment], i) => {
        gl.bindRenderbuffer(gl.RENDERBUFFER, this.offscreenParts[i]);
        gl.renderbufferStorage(gl.RENDERBUFFER, format, width, height);
        gl.framebufferRenderbuffer(gl.FRAMEBUFFER, attachment, gl.RENDERBUFFER, this.offscreenParts[i]);
      });
      this.render(this.programs.picking, width, height);
      gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(pixels.buffer));
    }
    this.seenVertices = pixels.map((pixel) => (pixel & 0xffffff) - 1);
    return this.seenVertices;
  }

  // The nearest vertex that is seen at a place in the view, or within two pixels; -1 for none.
  vertexAt([x, y]) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const at = (dx, dy) => this.seen[(height - 1 - Math.floor(y + dy)) * width + clamp(Math.floor(x + dx), 0, width - 1)] ?? -1;
    const steps = [-2, -1, 0, 1, 2];
    const [middle, seen] = [at(0, 0), steps.flatMap((dx) => steps.map((dy) => at(dx, dy)))];
    if (this.isMesh && middle >= 0) return middle;
    // Through the gaps between a cloud's points, what lies behind shows.
    const back = this.camera.axes[2];
    const nearness = (vertex) => (vertex < 0 ? -Infinity : dot(this.position(vertex), back));
    return seen.reduce((best, vertex) => (nearness(vertex) > nearness(best) ? vertex : best));
  }

  position(vertex) {
    return [...this.positions.subarray(3 * vertex, 3 * vertex + 3)];
  }

  render(program, width, height) {
    const { gl, camera } = this;
    const { first, count } = this.content.storeys[this.storey];
    const uniform = (name) => gl.getUniformLocation(program, name);
    const pass = (isFocusOnly) => {
      gl.clear(gl.DEPTH_BUFFER_BIT);
      gl.uniform1i(uniform("isFocusOnly"), isFocusOnly);
      if (this.isMesh) gl.drawElements(gl.TRIANGLES, count, gl.UNSIGNED_INT, 4 * first);
      else gl.drawArrays(gl.POINTS, first, count);
    };
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.useProgram(program);
    gl.uniformMatrix4fv(uniform("matrix"), true, camera.matrix);
    gl.uniform3fv(uniform("eye"), camera.eye);
    gl.uniform1f(uniform("pointSize"), (this.content.pointSize * Camera.FOCAL * height) / 2);
    pass(false);
    if (this.hasFocus) pass(true); // over the rest, which so loses just the pixels that hid them
  }
}
