// Pictures that follow a control without falling behind it.

/**
 * Keeps one request with the server, and remembers only the newest of those made meanwhile.
 *
 * send(request) resolves to a reply, as `call` does. show(reply, request) gets the replies in order, with
 * `reply.bitmap` decoded where there is a picture, and valid until `show` returns. fail(error) gets the rest.
 */
export class Frames {
  #waiting = null;
  #sending = false;
  #shown = Promise.resolve();
  #unfinished = 0;

  constructor({ send, show, fail }) {
    Object.assign(this, { send, show, fail });
  }

  /** Whether a request is still to be shown, besides the one that `show` or `fail` has in hand. */
  get busy() {
    return this.#unfinished > 0 || this.#waiting !== null;
  }

  request(request) {
    this.#waiting = request;
    if (!this.#sending) this.#run();
  }

  async #run() {
    this.#sending = true;
    while (this.#waiting !== null) {
      const request = this.#waiting;
      this.#waiting = null;
      this.#unfinished++;
      const sent = this.send(request);
      // The server draws the next picture while this one is decoded.
      const decoded = sent.then(async (reply) => ({
        ...reply,
        bitmap: reply.picture && (await createImageBitmap(reply.picture)),
      }));
      this.#shown = Promise.allSettled([decoded, this.#shown]).then(([{ value, reason }]) => {
        this.#unfinished--;
        if (value) this.show(value, request);
        else this.fail(reason, request);
        value?.bitmap?.close();
      });
      await sent.catch(() => {});
    }
    this.#sending = false;
  }
}

/** Puts a bitmap on a canvas, which takes its size in pixels. Its size on the page is the stylesheet's business. */
export function paint(canvas, bitmap) {
  if (canvas.width !== bitmap.width) canvas.width = bitmap.width;
  if (canvas.height !== bitmap.height) canvas.height = bitmap.height;
  const context = canvas.getContext("2d");
  context.globalCompositeOperation = "copy";
  context.drawImage(bitmap, 0, 0);
}
