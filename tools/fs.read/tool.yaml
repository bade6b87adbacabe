name: fs.read
description: >-
  Reads a text file of the workspace, a page at a time. If the result has `next_offset`, pass it as
  `offset` to read on. For a binary file the result says `binary: true` and has no content.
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
    offset: { type: integer, minimum: 0, description: The byte to start at. }
    limit: { type: integer, minimum: 1, default: 2000, description: The most lines to return. }
    encoding:
      { type: string, default: utf8, description: "The file's, such as latin1, shift_jis or utf-16le." }
