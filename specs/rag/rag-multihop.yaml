# Needs the plugins `rag` and `local`. The example's people and places are fictional, so no model knows them.
# For your own passages, which the steps also search, and your own model:
#   dataprep run rag-multihop.yaml --input passages.jsonl --model MODEL@http://localhost:8000/v1
description: One-hop and multi-hop questions that need every one of their passages, with hard negatives, in HotpotQA's form.

models:
  default:
    backend: local
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    temperature: 0.3
    max_tokens: 300

input: passages.jsonl                       # rows with `text` and, if they have one, `title`

steps:
  - rag.facts: {questions: 2}
  # Deeper where the answer leads to another passage; otherwise wider. What does neither stays, as type `single`.
  - rag.deepen: {hops: 2, keep: true}
  - rag.widen: {when: "type == 'single'", keep: true}
  - rag.negatives: {k: 8}
  - rag.verify: {negatives: negatives}      # answerable with all of its passages, and with no fewer
  - rag.export: {form: hotpotqa}            # or `retriever`, or `triplets`; leave it out to keep the hop chain

output: out/rag-multihop.jsonl

max_failed: 0.5                             # a small model sometimes rambles past its limit
