name: fs.read
description: >-
  Reads a text file of the workspace, a page at a time, or an image. To start further down, give `line`. A file that
  declares its encoding is read in that.
category: fs
effect: read
idempotent: true
grants: { workspace: read }
input:
  type: object
  required: [path]
  additionalProperties: false
  properties:
    path: { type: string, description: Relative to the workspace. }
    line: { type: integer, minimum: 1, description: "The line to start at, counted from 1." }
    limit: { type: integer, minimum: 1, default: 2000, description: The most lines to return. }
    offset:
      {
        type: integer,
        minimum: 0,
        description: "Not a line: the byte to start at, as an earlier result gave it.",
      }
    encoding:
      { type: string, description: "If it is not UTF-8 and declares none: latin1, shift_jis or the like." }
    image:
      { type: boolean, description: "Gives a PNG, JPEG, GIF or WebP file as an image, whatever its name." }
