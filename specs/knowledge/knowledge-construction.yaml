# Needs the plugins `knowledge`, `text` and `local`. For your own documents and model:
#   dataprep run knowledge-construction.yaml --input my_pdfs/ --model MODEL@http://localhost:8000/v1
description: Concept, reasoning and case samples from documents, each traced to its place and checked against it.

models:
  default:
    backend: local
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    temperature: 0.3
    max_tokens: 800

input: handbook                             # documents, or rows with `text`

steps:
  - knowledge.parse
  - knowledge.chunk: {max_chars: 1500, min_chars: 200, rules: rules.toml}
  - knowledge.audit                         # every chunk gets a status, in the report and in coverage.jsonl
  - knowledge.triage: {rules: rules.toml}   # with a strong model, add `model: default` for a second opinion
  - knowledge.extract: {rules: rules.toml}  # definitions, rules, exceptions, causes and examples, each with a quote
  - knowledge.write: {rules: rules.toml}    # the samples that each of them supports, which may be none
  - knowledge.lint: {rules: rules.toml}
  - knowledge.ground: {scenario: "type == 'case'"}
  # The entailment model reads English. For other languages, or with a strong model, set `method: judge`.
  - knowledge.confirm: {method: entailment, scenario: "type == 'case'"}
  - text.dedup: {column: question, method: minhash, ngram: 2}
  - chat: {user: "{{ question }}", assistant: "{{ answer }}"}

output:
  path: out/knowledge-construction.jsonl
  columns: [messages, type, kind, evidence, headings, place, chunk_id]

# A small model sometimes rambles past its limit, and a real folder holds the odd scan. Each is listed in the report.
max_failed: 0.5
