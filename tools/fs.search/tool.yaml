name: fs.search
description: >-
  Finds the lines of the workspace's text files that match a regular expression (ripgrep's syntax),
  leaving out what .gitignore does. If the result has `next_offset`, pass it as `offset` for more.
category: fs
effect: read
idempotent: true
grants: { workspace: read }
input:
  type: object
  required: [pattern]
  additionalProperties: false
  properties:
    pattern: { type: string, minLength: 1 }
    path: { type: string, default: ".", description: The folder or file to search. }
    glob: { type: string, description: "Only files that match, such as *.ts or src/**, from `path`." }
    literal: { type: boolean, default: false, description: Take the pattern as plain text. }
    ignore_case: { type: boolean, default: false }
    include_ignored: { type: boolean, default: false }
    offset: { type: integer, minimum: 0, default: 0 }
    limit: { type: integer, minimum: 1, maximum: 5000, default: 100 }
