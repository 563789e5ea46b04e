"""From Python 3.14 on, a class's annotations are evaluated with its own fields in scope."""

import ast
from pathlib import Path

import friendpack


def test_no_field_has_the_name_of_a_type_that_its_class_uses():
    shadowing = []
    for path in Path(friendpack.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if not isinstance(node, ast.ClassDef):
                continue
            fields = [field for field in node.body if isinstance(field, ast.AnnAssign)]
            parts = [part for field in fields for part in ast.walk(field.annotation)]
            used = {part.id for part in parts if isinstance(part, ast.Name)}
            shadowing += [f"{node.name}.{f.target.id}" for f in fields if f.target.id in used]
    assert shadowing == []
