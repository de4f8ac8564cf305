"""Find mediapipe's mesh in each still. `benchmarks.stills` times this among the peers."""

import sys


def main(paths: list[str]) -> int:
    """Return how many of the stills have a face."""
    import cv2
    from mediapipe.python.solutions.face_mesh import FaceMesh

    with FaceMesh(static_image_mode=True, max_num_faces=1, refine_landmarks=True) as mesh:
        pictures = (cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB) for path in paths)
        return sum(bool(mesh.process(picture).multi_face_landmarks) for picture in pictures)


if __name__ == "__main__":
    print(main(sys.argv[1:]))
