description: Instruction data in any chat form, cleaned, redacted, deduplicated and decontaminated, with no model.
# Alpaca, ShareGPT and messages rows all work.
input: sft-filter-chats.jsonl
steps:
  - chat: {}
  # The row's other columns still hold the text as it was, so only the conversation and its tools go on.
  - compute: {columns: {tools: "tools | default(none)"}, overwrite: true}
  - select: {columns: [messages, tools]}
  - text.clean: {column: messages, steps: [unicode]}
  - filter: {id: answered, where: "messages[-1].role == 'assistant' and (messages[-1].content | trim or 'tool_calls' in messages[-1])"}
  - text.blocklist:
      id: refusals
      column: messages[-1].content
      words: [as an AI language model, I cannot fulfill this request, I can't assist with that]
  # Gopher's limits suit web pages. Lists and code repeat more, so this drops only answers that loop.
  - text.stats: {column: "messages[-1].content", stats: [ngram_repetition], ngram: 8}
  - filter: {id: no_loops, where: "ngram_repetition < 0.5"}
  - text.redact: {column: messages}
  # The same question, or nearly the same chat. Questions that differ in one name or number are other questions.
  - text.dedup: {column: messages, threshold: 1, keep_number_variants: true}
  - text.dedup: {id: near_copies, column: messages, roles: [user, assistant], keep_number_variants: true}
  # Name the benchmarks that you will evaluate on.
  - text.decontaminate: {column: messages, against: example-benchmark.jsonl, against_column: question}
output:
  - out/sft-filter.jsonl
  - {path: out/sft-filter-trl.jsonl, export: trl}
