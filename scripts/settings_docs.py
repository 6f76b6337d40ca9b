"""Write docs/settings.md from the fields of `Settings`: `python scripts/settings_docs.py`."""

import ast
import inspect
import json
from itertools import pairwise
from pathlib import Path

from aforesaid import Settings

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
OPENING = """\
# Settings

Settings belong to a machine. Write them in `config.toml` in the home folder, or set the variable
`AFORESAID_<NAME>`, which wins. The home folder is `~/.aforesaid`, or `AFORESAID_HOME`.

```toml
# ~/.aforesaid/config.toml
budget_tokens = 600
```

Rules that belong to a vault, such as retention, are [stored in it](lifecycle.md).

| Setting | Default | Meaning |
| --- | --- | --- |
"""


def render() -> str:
    (definition,) = ast.parse(inspect.getsource(Settings)).body
    defaults, rows = Settings(), []
    for field, doc in pairwise(definition.body):
        if isinstance(field, ast.AnnAssign) and isinstance(doc, ast.Expr):
            name, meaning = field.target.id, " ".join(doc.value.value.split())
            rows.append(f"| `{name}` | `{json.dumps(getattr(defaults, name))}` | {meaning} |\n")
    return OPENING + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
