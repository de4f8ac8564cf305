// A cell's face: the blend of representatives that it learnt.

const PER_CATEGORY = 5;

export class CellFaces {
  static async load(url, map) {
    const sprite = new Image();
    sprite.src = url;
    await sprite.decode();
    return new CellFaces(sprite, map);
  }

  constructor(sprite, map) {
    this.sprite = sprite;
    this.map = map;
    this.width = sprite.naturalWidth / PER_CATEGORY;
    this.height = sprite.naturalHeight / map.categoryNames.length;
  }

  /** Fills the box, cropping the face to its shape. */
  draw(context, cell, x, y, width, height) {
    const cropHeight = Math.min(this.height, (this.width * height) / width);
    let total = 0;
    this.map.ingredients[cell].forEach((representative, rank) => {
      const share = this.map.shares[cell][rank];
      if (!share) return;
      total += share;
      context.globalAlpha = share / total; // keeps a running weighted mean
      const left = (representative % PER_CATEGORY) * this.width;
      const top = Math.floor(representative / PER_CATEGORY) * this.height + (this.height - cropHeight) / 2;
      context.drawImage(this.sprite, left, top, this.width, cropHeight, x, y, width, height);
    });
    context.globalAlpha = 1;
  }
}
