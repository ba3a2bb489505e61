# Your own documents and a stronger model:
#   dataprep run specs/quickstart.yaml --input my_pdfs/ --model MODEL@http://localhost:8000/v1
description: Questions and answers from a folder of documents, each checked against its source.

models:
  default:
    backend: local
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    temperature: 0.2
    max_tokens: 2048

input: {path: quickstart/docs, format: documents}   # PDF, DOCX, HTML, Markdown or text

steps:
  - knowledge.parse
  - knowledge.chunk: {max_chars: 1000, min_chars: 200}
  - knowledge.audit                       # the report shows which sections gave nothing
  - knowledge.triage                      # skips contents pages, references and exercises
  - knowledge.ask: {focus_chars: 250}     # one question for every few sentences
  # The evidence is in the chunk, and question and answer keep to it.
  - knowledge.ground: {min_overlap: 0.7, min_question_overlap: 0.55}
  - knowledge.lint                        # the question makes sense without the document
  - chat: {user: "{{ question }}", assistant: "{{ answer }}"}

output:
  path: out/quickstart.jsonl
  columns: [messages, evidence, headings, place, chunk_id]

# A real folder holds the odd scan, and a small model gives the odd broken reply. Each is listed in the report.
max_failed: 0.5
