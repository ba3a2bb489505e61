description: One SFT set of 3 parts math, 2 parts code and 5 parts general instructions.
# Point these at your own sets, in any chat form, such as the `trl` outputs of the synthesis specs.
input:
  - {name: math, path: unified-mix-math.jsonl}
  - {name: code, path: unified-mix-code.jsonl}
  - {name: instruction, path: unified-mix-instruction.jsonl}
steps:
  - chat: {}
  # Rows are removed before they are drawn, so that the shares hold in the output.
  - text.dedup: {column: messages, threshold: 1, keep_number_variants: true}
  - text.dedup: {id: near_copies, column: messages, roles: [user, assistant], keep_number_variants: true}
  - text.decontaminate: {column: messages, against: example-benchmark.jsonl, against_column: question}
  # The largest mix that the inputs allow. `total` caps it, and `unit: tokens` weighs by length.
  - mix: {inputs: {math: {weight: 3}, code: {weight: 2}, instruction: {weight: 5}}}
  - shuffle: {}
output: {path: out/unified-mix.jsonl, export: trl}
