// The webcam: opening it with a helpful message when that fails, and recording from it.

const PROBLEMS = {
  NotAllowedError: "The browser may not use the camera. Allow it in the site's settings, beside the address, and in your system's privacy settings.",
  NotFoundError: "No camera was found. Plug one in, or upload videos made elsewhere.",
  NotReadableError: "The camera cannot be started. Another program may be using it: close that first.",
};
const INSECURE = "Browsers allow the camera only on a secure address. Open this page over https, or as localhost on the machine that runs FEMap Lab.";
const LOST = "The camera stopped. Check its cable.";
const BITS_PER_SECOND = 4_000_000;

export class Camera {
  #stream = null;

  /** `onChange` is told whether there is a picture. */
  constructor(frame, onChange) {
    this.video = frame.querySelector("video");
    this.prompt = frame.querySelector(".prompt");
    this.problem = frame.querySelector(".camera-problem");
    this.onChange = onChange;
    this.problem.querySelector("button").addEventListener("click", () => this.open());
  }

  get isOn() {
    return Boolean(this.#stream?.active);
  }

  async open() {
    if (!isSecureContext) return this.#fail(INSECURE);
    this.prompt.textContent = "Waiting for the camera…";
    try {
      this.#stream = await navigator.mediaDevices.getUserMedia({ video: { width: 1280, height: 720, facingMode: "user" } });
      this.#stream.getVideoTracks()[0].addEventListener("ended", () => this.#fail(LOST));
      this.video.srcObject = this.#stream;
      await this.video.play();
    } catch (error) {
      return this.#fail(PROBLEMS[error.name] ?? `The camera cannot be opened: ${error.message}`);
    }
    this.prompt.textContent = "";
    this.problem.hidden = true;
    this.onChange(true);
  }

  close() {
    for (const track of this.#stream?.getTracks() ?? []) track.stop();
  }

  /** Starts recording, and returns the function that stops it and gives the file. */
  record(name) {
    const recorder = new MediaRecorder(this.#stream, { videoBitsPerSecond: BITS_PER_SECOND });
    const parts = [];
    recorder.addEventListener("dataavailable", ({ data }) => parts.push(data));
    const stopped = new Promise((resolve) => recorder.addEventListener("stop", resolve));
    recorder.start(1000);
    return async () => {
      recorder.stop();
      await stopped;
      return new File(parts, `${name}.${parts[0]?.type.includes("mp4") ? "mp4" : "webm"}`);
    };
  }

  #fail(message) {
    this.prompt.textContent = "";
    this.problem.querySelector("p").textContent = message;
    this.problem.hidden = false;
    this.onChange(false);
  }
}
