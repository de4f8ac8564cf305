"""Run mediapipe's face mesh on a video. `benchmarks.video` times this among the peers."""

import itertools
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import av
from av.video.reformatter import VideoReformatter
from mediapipe.python.solutions.face_mesh import FaceMesh


def main(path: str, step: int) -> dict[str, float]:
    """Track every `step`th frame while other threads decode ahead, and time that alone."""
    with (
        FaceMesh(static_image_mode=False, max_num_faces=1, refine_landmarks=True) as mesh,
        av.open(path) as container,
        ThreadPoolExecutor(max_workers=1) as thread,
    ):
        wall, processor = time.perf_counter(), time.process_time()
        container.streams.video[0].thread_type = "AUTO"
        reformatter, faces = VideoReformatter(), 0
        frames = itertools.islice(container.decode(video=0), 0, None, step)
        pictures = (reformatter.reformat(f, format="rgb24", threads=1) for f in frames)
        pending = [thread.submit(next, pictures, None) for _ in range(2)]
        while (picture := pending.pop(0).result()) is not None:
            pending.append(thread.submit(next, pictures, None))
            pixels = picture.to_ndarray()
            pixels.flags.writeable = False  # so that mediapipe need not copy them
            faces += bool(mesh.process(pixels).multi_face_landmarks)
        wall, processor = time.perf_counter() - wall, time.process_time() - processor
    return {"wall": wall, "processor": processor, "faces": faces}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], int(sys.argv[2]))))
