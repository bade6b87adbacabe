name: fs.edit
description: >-
  Replaces one exact passage of a text file. The passage must occur once, unless `all` is set. The file's line ends and encoding are kept.
category: fs
effect: write
grants: { workspace: write }
input:
  type: object
  additionalProperties: false
  required: [path, old, new]
  properties:
    path: { type: string, description: Relative to the workspace. }
    old:
      { type: string, minLength: 1, description: "The text to replace, with enough around it to be unique." }
    new: { type: string }
    all: { type: boolean, default: false, description: Replace every occurrence. }
    encoding: { type: string, description: "The one that you gave to read the file, if any." }
