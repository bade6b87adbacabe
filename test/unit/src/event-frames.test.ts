import { expect, test } from "vitest";
import * as ws from "ws";
import { textFrames } from "../../../src/server/event-frames.ts";

test("ws reads back each text, at every length at which a frame's header grows", () => {
  const texts = [0, 125, 126, 65_535, 65_536].flatMap((bytes) => [
    "x".repeat(bytes),
    `${"x".repeat(Math.max(0, bytes - 4))}😀`,
  ]);
  const read: string[] = [];
  // Its types leave the receiver out.
  const receiver = new (Reflect.get(ws, "Receiver"))();
  receiver.on("message", (data: Buffer, isBinary: boolean) => read.push(isBinary ? "binary" : `${data}`));
  receiver.write(textFrames(texts));
  expect(read).toEqual(texts);
});
