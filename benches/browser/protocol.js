// Answers the requests of contenders/browser.py on behalf of one library.

/**
 * The fields of contenders/layer.py.
 * @typedef {object} Layer
 * @property {number} batch
 * @property {number} groups
 * @property {number} input_channels
 * @property {number} output_channels
 * @property {[number, number]} input
 * @property {[number, number]} kernel
 * @property {[number, number]} stride
 * @property {[number, number]} dilation
 * @property {[number, number, number, number]} padding
 */

/**
 * A layer that is ready to run.
 * @typedef {object} Prepared
 * @property {string} config How it runs.
 * @property {() => unknown} run The library's public call. A promise is awaited.
 * @property {() => Promise<Float32Array>} output Runs it, and gives the result.
 * @property {() => unknown} free
 */

/**
 * @typedef {object} Contender
 * @property {string} description
 * @property {(layers: Layer[]) => Promise<Prepared[]>} load
 */

/** @param {string} path from the root of what is served */
export const address = (path) => new URL(`../${path}`, import.meta.url).href;

/** @param {string} name */
export const bytes = async (name) => (await fetch(address(`data/${name}`))).bytes();

/** @param {string} name */
export const floats = async (name) => new Float32Array((await bytes(name)).buffer);

/** @param {string} folder of a package */
export async function version(folder) {
  const manifest = await (await fetch(address(`${folder}/package.json`))).json();
  return `${manifest.version} in ${navigator.userAgent.match(/\w*Chrome\/\d+/)}`;
}

/**
 * Each layer's mean seconds. One reading of the clock ends a run and starts the next, so that the
 * clock's coarse tick cancels out.
 * @param {Prepared[]} layers
 * @param {number} warmUp
 * @param {number} passes
 */
async function meanSeconds(layers, warmUp, passes) {
  const milliseconds = layers.map(() => 0);
  let start = performance.now();
  for (let pass = -warmUp; pass < passes; pass++) {
    for (const [index, layer] of layers.entries()) {
      await layer.run();
      const end = performance.now();
      if (pass >= 0) milliseconds[index] += end - start;
      start = end;
    }
  }
  return milliseconds.map((total) => total / passes / 1000);
}

/**
 * @param {number} threads
 * @param {() => Promise<Contender>} start
 */
export async function serve(threads, start) {
  /** @type {Contender} */
  let contender;
  /** @type {Prepared[]} */
  let layers = [];

  /** @param {any} message */
  async function answer(message) {
    switch (message.request) {
      case "start":
        contender = await start();
        return contender.description;
      case "load":
        for (const layer of layers.splice(0)) await layer.free();
        layers = await contender.load(message.layers);
        return JSON.stringify(layers.map((layer) => layer.config));
      case "output":
        // A copy, since shared memory cannot be posted.
        return new Float32Array(await layers[message.index].output());
      case "time":
        // The browser is still busy with this request, on a core that the threads need.
        if (threads > 1) await new Promise((resolve) => setTimeout(resolve, 4));
        return JSON.stringify(await meanSeconds(layers, message.warm_up, message.passes));
      default:
        throw new Error(`unknown request ${message.request}`);
    }
  }

  for (let message = { request: "start" }; ;) {
    const response = await answer(message).then(
      (body) => fetch(address("done"), { method: "POST", body: new Blob([body]) }),
      (error) => fetch(address("failed"), { method: "POST", body: String(error) }),
    );
    message = await response.json();
  }
}
