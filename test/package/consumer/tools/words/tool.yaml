name: words
effect: read
input: { type: object, required: [text], properties: { text: { type: string } } }
