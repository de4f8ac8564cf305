"""Run mediapipe's face mesh on a video. `benchmarks.video` times this among the peers."""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor

import av
from av.video.reformatter import VideoReformatter
from mediapipe.python.solutions.face_mesh import FaceMesh


def main(path: str, step: int) -> int:
    """Return how many of every `step`th frame have a face. Other threads decode ahead."""
    with (
        FaceMesh(static_image_mode=False, max_num_faces=1, refine_landmarks=True) as mesh,
        av.open(path) as container,
        ThreadPoolExecutor(max_workers=1) as thread,
    ):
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
        return faces


if __name__ == "__main__":
    print(main(sys.argv[1], int(sys.argv[2])))
