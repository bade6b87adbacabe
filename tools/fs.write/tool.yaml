name: fs.write
description: >-
  Writes a file of the workspace, whole, and makes missing folders. The change is staged until the plan is applied.
category: fs
effect: write
grants: { workspace: write }
input:
  type: object
  additionalProperties: false
  required: [path, content]
  properties:
    path: { type: string, description: Relative to the workspace. }
    content: { type: string }
    encoding:
      type: string
      description: The one that you gave to read the file, if any; or base64, if `content` is bytes in that form.
