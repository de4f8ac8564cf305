// Paints the whole torus once, as a tile that can be repeated.

/** `view` is labels, faces or distances. `spotlight` is a label's index, or null. */
export function paintTile(map, faces, view, spotlight, side) {
  const tile = new OffscreenCanvas(side, side);
  const context = tile.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.fillStyle = "white";
  context.fillRect(0, 0, side, side);
  const unit = side / map.size;
  const eachCell = (paint) =>
    map.label.forEach((label, cell) => paint(cell, (cell % map.size) * unit, Math.floor(cell / map.size) * unit, label));

  eachCell((cell, x, y) => {
    if (view === "faces") return paintFace(context, map, faces, cell, x, y, unit);
    const gap = unit * 0.045;
    context.fillStyle = view === "labels" ? map.labelShade[cell] : map.distanceShade[cell];
    context.beginPath();
    context.roundRect(x + gap, y + gap, unit - 2 * gap, unit - 2 * gap, unit * 0.2);
    context.fill();
  });
  if (spotlight !== null) {
    context.fillStyle = "#ffffffd0";
    eachCell((cell, x, y, label) => label !== spotlight && context.fillRect(x, y, unit, unit));
  }
  return tile;
}

/** One face for every two by two cells, since smaller ones could not be read, framed in its label's colour. */
function paintFace(context, map, faces, cell, x, y, unit) {
  if ((cell % map.size) % 2 || Math.floor(cell / map.size) % 2) return;
  const frame = unit * 0.11;
  const side = 2 * (unit - frame);
  context.fillStyle = map.labels[map.label[cell]].colour;
  context.fillRect(x, y, 2 * unit, 2 * unit);
  context.save();
  context.beginPath();
  context.roundRect(x + frame, y + frame, side, side, unit * 0.3);
  context.clip();
  faces.draw(context, cell, x + frame, y + frame, side, side, 0.76);
  context.restore();
}

/** Also sets the font for a name of that height. */
export function nameWidth(context, name, height) {
  context.font = `600 ${height * 0.58}px ${getComputedStyle(document.body).fontFamily}`;
  return context.measureText(name).width + height * 1.35;
}

/** A region's name on a pill centred at x, y, moved inside the canvas if need be. */
export function paintName(context, { name, colour }, x, y, height) {
  const width = nameWidth(context, name, height);
  const inside = (start, length) => Math.max(0, Math.min(start, context.canvas.width - length));
  const [left, top] = [inside(x - width / 2, width), inside(y - height / 2, height)];
  context.save();
  context.shadowColor = "#0005";
  context.shadowBlur = height * 0.3;
  context.shadowOffsetY = height * 0.05;
  context.fillStyle = "white";
  context.beginPath();
  context.roundRect(left, top, width, height, height / 2);
  context.fill();
  context.restore();
  context.fillStyle = colour;
  context.beginPath();
  context.arc(left + height * 0.5, top + height / 2, height * 0.19, 0, 2 * Math.PI);
  context.fill();
  context.fillStyle = "#1b1e28";
  context.textBaseline = "middle";
  context.fillText(name, left + height * 0.88, top + height * 0.53);
}

/** A fading line through the [x, y] `places`, which ends in a dot. */
export function paintTrail(context, places, unit) {
  if (!places.length) return;
  const side = context.canvas.width;
  context.save();
  context.strokeStyle = context.fillStyle = "#1b1e28";
  context.lineCap = "round";
  places.slice(1).forEach(([x, y], index) => {
    const [fromX, fromY] = places[index];
    const age = (index + 1) / places.length;
    // A step across an edge leaves on one side and comes in on the other.
    const [wrapX, wrapY] = [x - fromX, y - fromY].map((step) => Math.round(step / side) * side);
    context.globalAlpha = 0.75 * age;
    context.lineWidth = unit * (0.12 + 0.3 * age);
    context.beginPath();
    context.moveTo(fromX, fromY);
    context.lineTo(x - wrapX, y - wrapY);
    context.moveTo(fromX + wrapX, fromY + wrapY);
    context.lineTo(x, y);
    context.stroke();
  });
  context.globalAlpha = 1;
  context.strokeStyle = "white";
  context.lineWidth = unit * 0.28;
  context.beginPath();
  context.arc(...places.at(-1), unit * 0.75, 0, 2 * Math.PI);
  context.fill();
  context.stroke();
  context.restore();
}
