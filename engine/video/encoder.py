"""Writing H.264 in MP4, the one format that every browser plays."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
from av.video.frame import VideoFrame
from av.video.reformatter import Colorspace, VideoReformatter

from engine.types import ImageArray

_KEY_FRAME_SECONDS = 1  # so that a player seeks at once
_BT601 = 6  # FFmpeg's number for the matrix used below; players guess when none is stated


def write_mp4(
    path: Path,
    pictures: Iterable[tuple[int, ImageArray]],
    size: tuple[int, int],
    rate: int,
    crf: int,
    *,
    usual_step: int = 1,
    comment: str = "",
) -> None:
    """Write (tick, BGR picture) pairs at `rate` ticks a second. A lower `crf` keeps more detail.

    `size` is an even width and height. The file appears only once it is whole. For pictures at
    uneven times, give a high `rate`, and the `usual_step` of ticks between two of them.
    """
    partial = path.with_name(f"{path.name}.partial")
    try:
        with av.open(f"file:{partial}", "w", "mp4", options={"movflags": "faststart"}) as container:
            # Without B-frames the first frame needs no edit list to start at zero.
            options = {"crf": str(crf), "preset": "veryfast", "bf": "0"}
            stream = container.add_stream("libx264", Fraction(rate, usual_step), options)
            if comment:
                container.metadata["comment"] = comment
            codec = stream.codec_context
            codec.width, codec.height = size
            codec.pix_fmt, codec.colorspace = "yuv420p", _BT601
            codec.time_base = Fraction(1, rate)
            codec.gop_size = max(1, round(_KEY_FRAME_SECONDS * rate / usual_step))
            reformatter = VideoReformatter()
            for tick, picture in pictures:
                frame = VideoFrame.from_ndarray(picture, format="bgr24")
                frame = reformatter.reformat(
                    frame, *size, "yuv420p", dst_colorspace=Colorspace.ITU601, threads=1
                )
                frame.pts, frame.time_base = tick, Fraction(1, rate)
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
