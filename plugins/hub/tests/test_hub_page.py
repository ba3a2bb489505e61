import io

import pyarrow.parquet as pq

CARD = """---
configs:
- config_name: main
  data_files: [{split: train, path: main/train.csv}]
---
"""


def test_the_page(page, project, hub):
    commit = hub.add("openai/gsm8k", {"README.md": CARD, "main/train.csv": f"question\nshort\n{'long' * 200}\n"})
    manual = page("plugins/hub/README.md")
    manual.commands()
    manual.spec()
    pushed = hub["YOU/short-gsm8k"].at()[1]
    for file in (project.path / "out/short-gsm8k/data/train.parquet", io.BytesIO(pushed["data/train.parquet"])):
        assert pq.read_table(file).to_pylist() == [{"question": "short"}]
    assert commit in pushed["README.md"].decode()
