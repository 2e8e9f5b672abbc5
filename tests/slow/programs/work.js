// Workers, the JIT, the thread pool, native buffers, WebAssembly's guard pages and a child process.
const { Worker, isMainThread, parentPort, workerData } = require("worker_threads");
const { execFileSync } = require("child_process");
const { createHash } = require("crypto");
const { once } = require("events");
const gzip = require("util").promisify(require("zlib").gzip);

async function digest(seed) {
  const hash = createHash("sha256");
  new WebAssembly.Memory({ initial: 1 }).grow(100);
  for (let round = 0; round < 20; round++) {
    const items = Array.from({ length: 5000 }, (_, i) => ({ seed, round, i }));
    hash.update(await gzip(JSON.stringify(items)));
  }
  return hash.digest("hex");
}

if (isMainThread) {
  const answers = [1, 2, 3].map((seed) => once(new Worker(__filename, { workerData: seed }), "message"));
  Promise.all(answers).then((all) => console.log(all, String(execFileSync("echo", ["child"]))));
} else {
  digest(workerData).then((answer) => parentPort.postMessage(answer));
}
