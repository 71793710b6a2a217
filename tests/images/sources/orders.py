"""A batch job: orders go through JSON files into a database, and a report comes out."""

import json
import os
import sqlite3
import sys
import tempfile
from pathlib import Path

count = int(sys.argv[1])
with tempfile.TemporaryDirectory(dir=os.environ["REPORTS"]) as folder:
    for number in range(count):
        order = {"customer": number % 17, "cents": number * 37 % 1000}
        Path(folder, f"{number}.json").write_text(json.dumps(order))
    database = sqlite3.connect(Path(folder, "orders.db"))
    database.execute("create table orders (customer, cents)")
    for file in sorted(Path(folder).glob("*.json")):
        with database:
            order = json.loads(file.read_text())
            database.execute("insert into orders values (:customer, :cents)", order)
    [(orders, cents)] = database.execute("select count(*), sum(cents) from orders")
    database.close()
print(f"{orders} orders, {cents} cents")
