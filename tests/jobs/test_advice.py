import ast
from pathlib import Path

import mlepipe
from mlepipe.jobs import advice


def test_each_phrase_that_the_command_rewords_is_still_the_engines():
    paths = set(Path(mlepipe.__file__).parent.rglob("*.py")) - {Path(advice.__file__)}
    nodes = (node for path in paths for node in ast.walk(ast.parse(path.read_bytes())))
    texts = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    assert [phrase for phrase in advice.WORDS if phrase not in texts] == []
