// Manifests drafted from a folder's own layout, for videos and stills that are only to be measured.

const VIDEO = /\.(mp4|m4v|mov|avi|mkv|webm|mpe?g|mts|m2ts|ts|wmv|flv|3gp|ogv|mxf|dv)$/i;
const STILL = /\.(png|jpe?g|tiff?|bmp|webp|p[pg]m)$/i;
const DATE = /\d{4}\D?\d\d\D?\d\d|\d\d\D\d\d\D\d{4}/;

const folders = (path) => path.split("/").slice(1, -1);
const stem = (path) => path.split("/").at(-1).replace(/\.[^.]*$/, "");
const before = (mark) => (path) => stem(path).includes(mark) && stem(path).split(mark)[0];
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;

/** The layouts, the likeliest first. Each has a title, and gives from a path the subject's code, if it can, and the group. */
function layoutsOf(paths) {
  const nested = paths.map(folders).filter((names) => names.length > 1);
  const count = (nameOf) => new Set(nested.map((names) => nameOf(names).toLowerCase())).size;
  const inner = count((names) => names[1]);
  // Codes are unique, so where names recur, as in control/01 and patient/01, the group is part of them.
  const recur = inner < count((names) => `${names[0]}/${names[1]}`);
  const bySubfolder = ["a subject for each subfolder", (path) => folders(path)[0]];
  const byGroup = [
    "subfolders are groups, with a folder for each subject",
    (path) => folders(path).length > 1 && folders(path).slice(recur ? 0 : 1, 2).join("-"),
    (path) => folders(path)[0],
  ];
  // In subject/visit/video.mp4, the inner names recur or are dates, or each subject has one visit.
  const seemGroups = !recur && inner > count((names) => names[0]) && !nested.some((names) => DATE.test(names[1]));
  return [
    ...(seemGroups ? [byGroup, bySubfolder] : [bySubfolder, byGroup]),
    ["a subject for each innermost folder", (path) => nested.some((names) => names.length > 2) && folders(path).at(-1)],
    ["a subject for each file", stem],
    ["the name up to “_” is the subject", before("_")],
    ["the name up to “-” is the subject", before("-")],
  ];
}

/** Tables by their titles, for paths that start with the chosen folder. A file that does not fit is its own subject. */
export function draftManifests(paths) {
  const [videos, stills] = [VIDEO, STILL].map((kind) => paths.filter((path) => kind.test(path)));
  // Beside videos, pictures are more often stimuli or thumbnails than recordings.
  const choices = { None: videos.length ? videos : stills };
  if (videos.length && stills.length) choices["None, with the stills"] = [...videos, ...stills];
  const drafts = new Map();
  for (const [choice, chosen] of Object.entries(choices)) {
    for (const [title, codeOf, groupOf] of layoutsOf(chosen.sort())) {
      if (!chosen.some(codeOf)) continue;
      const rows = chosen.map((path) => [codeOf(path) || stem(path), path, groupOf?.(path) ?? ""].map(quoted));
      drafts.set(`${choice}: ${title}`, new Blob(["subject,file,group,purpose\n", ...rows.map((row) => `${row},analysis\n`)]));
    }
  }
  return drafts;
}
