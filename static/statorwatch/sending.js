// Gathers the files of dropped folders, and sends them a few records at a time.
const RECORDS_AT_ONCE = 20;
const BYTES_AT_ONCE = 20e6;

export async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...settle) => entry.file(...settle))]];
  const reader = entry.createReader();
  const found = [];
  for (let entries; (entries = await new Promise((...settle) => reader.readEntries(...settle))).length; ) {
    for (const each of entries) if (!each.name.startsWith(".")) found.push(...(await filesUnder(each)));
  }
  return found;
}

export const bytesOf = (paths, files) => paths.reduce((sum, path) => sum + files.get(path).size, 0);

// A manifest travels with every record in or below its folder.
const describes = (manifest, path) => path.startsWith(manifest.slice(0, manifest.lastIndexOf("/") + 1));

export function withManifests(paths, manifests) {
  return [...paths, ...manifests.filter((manifest) => paths.some((path) => describes(manifest, path)))];
}

export function parts(records, manifests, files, mostFiles) {
  const found = [[]];
  for (const record of records) {
    const grown = withManifests([...found.at(-1), record].flat(), manifests);
    const isFull = found.at(-1).length === RECORDS_AT_ONCE || grown.length > mostFiles || bytesOf(grown, files) > BYTES_AT_ONCE;
    if (isFull && found.at(-1).length) found.push([]);
    found.at(-1).push(record);
  }
  const paths = found.map((part) => withManifests(part.flat(), manifests));
  paths[0].push(...manifests.filter((manifest) => !paths.some((part) => part.includes(manifest))));
  return paths;
}

export function bodyWith(form, paths, files) {
  const body = new FormData(form);
  body.delete("files");
  for (const path of paths) body.append("files", files.get(path));
  body.set("paths", JSON.stringify(paths));
  return body;
}

// Unlike fetch, this tells how much of a large file has gone.
export function send(body, progressed) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.upload.onprogress = ({ loaded, total }) => progressed(loaded / total);
    request.onloadend = () => (request.response ? resolve(request.response) : reject(new Error("No reply.")));
    request.open("POST", location.pathname);
    request.send(body);
  });
}
