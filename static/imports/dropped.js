// The files of a drop. `dataTransfer.files` gives a folder as one file, which cannot be read.

async function walk(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const [reader, found] = [entry.createReader(), []];
  // Each call gives only some of a folder's entries.
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    found.push(await Promise.all(some.filter(({ name }) => !name.startsWith(".")).map(walk)));
  }
  return found.flat(2);
}

/** A Map of files by their paths, with all that dropped folders hold but hidden files. Call it within the event. */
export async function droppedFiles({ items }) {
  const each = [...items]
    .filter(({ kind }) => kind === "file")
    .map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? walk(entry) : [[file.name, file]];
    });
  try {
    return new Map((await Promise.all(each)).flat());
  } catch (cause) {
    throw new Error("The browser cannot read all of that folder. Choose it with the button instead.", { cause });
  }
}
