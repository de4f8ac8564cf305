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

  /** Fills the box with the middle of the portrait, `crop` of its width across. */
  draw(context, cell, x, y, width, height, crop = 1) {
    const cropWidth = this.width * crop;
    const cropHeight = (cropWidth * height) / width;
    let total = 0;
    this.map.ingredients[cell].forEach((representative, rank) => {
      const share = this.map.shares[cell][rank];
      if (!share) return;
      total += share;
      context.globalAlpha = share / total; // keeps a running weighted mean
      const left = (representative % PER_CATEGORY) * this.width + (this.width - cropWidth) / 2;
      const top = Math.floor(representative / PER_CATEGORY) * this.height + (this.height - cropHeight) / 2;
      context.drawImage(this.sprite, left, top, cropWidth, cropHeight, x, y, width, height);
    });
    context.globalAlpha = 1;
  }
}
