"""Small-object churn in CPython. With PYTHONMALLOC=malloc every object reaches malloc."""

import json

records = [{"id": i, "name": str(i) * 3, "t": [i, i + 0.5]} for i in range(100_000)]
for _ in range(3):
    records = json.loads(json.dumps(records))
