import random
import sqlite3
from contextlib import closing

from benchmarks.case import Case

DATABASE = {"database": "shop.sqlite"}
TOTALS = (
    "SELECT c.city, sum(o.amount) FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.id < {} GROUP BY 1"
)
ANSWER = f"Join and sum.\n```sql\n{TOTALS.format(199.5)}\n```"


def prepare(folder, rows):
    rng = random.Random(0)
    (folder / "shop.sqlite").unlink(missing_ok=True)
    with closing(sqlite3.connect(folder / "shop.sqlite")) as shop, shop:
        shop.execute("CREATE TABLE customers (id INTEGER PRIMARY KEY, city TEXT)")
        shop.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, amount REAL)")
        shop.executemany("INSERT INTO customers VALUES (?, ?)", [(n, f"city {n % 9}") for n in range(50)])
        shop.executemany("INSERT INTO orders VALUES (?, ?, ?)", [(n, n % 50, rng.random()) for n in range(200)])


def pair(number, rng):
    sql = TOTALS.format(number + 200)
    given = {"schema": "CREATE TABLE orders ...", "tables": ["customers", "orders"], "question": f"Question {number}?"}
    return given | {"sql": sql, "seed_sql": sql, "gold": f"{sql} ORDER BY 1"}


def case(name, options, large, reply=ANSWER):
    return Case(f"sql.{name}", [{f"sql.{name}": options}], pair, large, lambda prompt: reply, prepare)


ANEW = {"overwrite": True}
CASES = [
    case("databases", DATABASE, 50_000),
    case("schema", DATABASE | ANEW, 10_000),
    case("execute", DATABASE, 10_000),
    case("match", DATABASE, 10_000),
    case("convert", DATABASE | {"target": "shop.sqlite"}, 5_000),
    case("hardness", {}, 20_000),
    case("dedup", {}, 10_000),
    case("coverage", DATABASE, 10_000),
    case("prompt", {}, 50_000),
    case("generate", ANEW, 2_000),
    case("augment", DATABASE | ANEW, 1_000),
    case("question", ANEW, 2_000, {"question": "What does each city spend?", "evidence": ""}),
    case("judge", {}, 2_000, {"rationale": "It does.", "answers_question": True}),
    case("roundtrip", DATABASE, 1_000),
    case("reason", DATABASE, 1_000),
    case("vote", DATABASE, 500),
    case("pass_rate", DATABASE, 300),
]
