// Manifests drafted from a folder's own layout, for videos that are only to be measured.

const VIDEO = /\/[^/.][^/]*\.(mp4|m4v|mov|avi|mkv|webm|mpe?g|mts|m2ts|ts|wmv|flv|3gp|ogv|mxf|dv)$/i;

const stem = (path) => path.split("/").at(-1).replace(/\.[^.]*$/, "");
const before = (mark) => (path) => stem(path).includes(mark) && stem(path).split(mark)[0];
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;

/** Each gives the subject's code from a path that starts with the chosen folder, if it can. */
const LAYOUTS = {
  "None: a subject for each subfolder": (path) => path.split("/").slice(1, -1)[0],
  "None: a subject for each video": stem,
  "None: the name up to “_” is the subject": before("_"),
  "None: the name up to “-” is the subject": before("-"),
};

/** Tables by their titles, for the layouts that the folder has. A video that does not fit is its own subject. */
export function draftManifests(paths) {
  const videos = paths.filter((path) => VIDEO.test(path)).sort();
  const drafts = new Map();
  for (const [title, codeOf] of Object.entries(LAYOUTS)) {
    if (!videos.some(codeOf)) continue;
    const rows = videos.map((path) => `${quoted(codeOf(path) || stem(path))},${quoted(path)},analysis\n`);
    drafts.set(title, new Blob(["subject,file,purpose\n", ...rows]));
  }
  return drafts;
}
