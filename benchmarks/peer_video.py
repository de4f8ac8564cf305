"""Time decoding plus mediapipe's face mesh. `benchmarks.video` runs this among the peers."""

import itertools
import json
import sys
import time
from contextlib import closing
from pathlib import Path

from av.video.reformatter import VideoReformatter

from engine.video.ahead import read_ahead
from engine.video.container import open_video

WARM_UP_FRAMES = 10


def main(path: str, step: int) -> dict[str, float]:
    """Time the tracking of every `step`th frame, while another thread decodes the next."""
    from mediapipe.python.solutions.face_mesh import FaceMesh

    def track(mesh: FaceMesh, most: int | None) -> int:
        container, stream = open_video(Path(path))
        with container:
            reformatter = VideoReformatter()
            frames = itertools.islice(container.decode(stream), 0, most and most * step, step)
            pictures = (reformatter.reformat(f, format="rgb24", threads=1) for f in frames)
            faces = 0
            with closing(read_ahead(pictures)) as ahead:
                for picture in ahead:
                    pixels = picture.to_ndarray()
                    pixels.flags.writeable = False  # so that mediapipe need not copy them
                    faces += bool(mesh.process(pixels).multi_face_landmarks)
            return faces

    with FaceMesh(static_image_mode=False, max_num_faces=1, refine_landmarks=True) as mesh:
        track(mesh, WARM_UP_FRAMES)
        wall, processor = time.perf_counter(), time.process_time()
        faces = track(mesh, None)
        wall, processor = time.perf_counter() - wall, time.process_time() - processor
    return {"wall": wall, "processor": processor, "faces": faces}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], int(sys.argv[2]))))
