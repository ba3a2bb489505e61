description: Write tool-calling dialogues from tool definitions, with every call checked against its tool's schema.

models:
  default:
    backend: local
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    temperature: 0.7
    max_tokens: 384

# Each row offers a list of tools. No tool is run: the model makes up the results.
input: tool-synthesis-tools.jsonl

# A model as small as the default often runs past its token limit. Lower this for a larger one.
max_failed: 0.5

steps:
  - text.tool_dialogue: {tools: tools, turns: 1, samples: 2}
  - text.dedup: {column: messages, method: exact}

  # A schema cannot tell that the user never named the city, or that the answer ignores the result.
  - judge:
      text: |
        {% for turn in messages %}
        {{ turn.role }}: {{ turn.content or turn.tool_calls[0].function }}
        {% endfor %}
      rubric:
        grounded:
          question: Do the calls use only what the user said, and does the assistant's answer agree with their results?
          scale: yes_no
          require: true

output:
  path: out/tool-synthesis.jsonl
  columns: [messages, tools]
