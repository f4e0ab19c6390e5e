"""A slice's query in plain words, for readers who don't know the table's columns."""

import ast
import re

from qa_lab.stats.queries import AS_TEXT

SUBJECTS = {
    "question_type": "the question word",
    "answer_type": "the type of gold",
    "answer_words": "the gold's length in words",
    "passage_words": "the passage's length in words",
    "answer_position": "the gold's position in the passage (0 to 1)",
    "overlap": "the share of the question's words in the gold's sentence",
    "gold_rank": "the right passage's rank",
    "title": "the title",
}
CLAUSES = {
    "answerable == True": "the question has an answer",
    "answerable == False": "the question has no answer",
    "golds_disagree == True": "the golds disagree",
    "golds_disagree == False": "the golds agree",
    "rival_sentence == True": "another sentence matches the question better than the gold's does",
    "rival_sentence == False": "no sentence matches the question better than the gold's does",
    "question_type == 'other'": "the question has no question word",
    "answer_type == 'none'": "the question has no answer",
    "answer_words.isna()": "the question has no answer",
    "answer_position.isna()": "the passage holds no gold",
    "overlap.isna()": "the passage holds no gold",
    "gold_rank.isna()": "the right passage was not retrieved",
}
_VERBS = {ast.Eq: "is", ast.LtE: "is at most", ast.Gt: "is over"}
_QUOTED_NAME = re.compile(r"`((?:[^`]|``)+)`")


def in_words(query: str) -> str:
    """A clause to follow "where", such as "the golds disagree". A query of the user's own may come back as it is."""
    # As a call, a quoted name is valid Python.
    source = _QUOTED_NAME.sub(lambda name: f"column({name[1].replace('``', '`')!r})", query)
    try:
        tree = ast.parse(source, mode="eval").body
        conditions = tree.values if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And) else [tree]
        return " and ".join(map(_clause, conditions))
    except (SyntaxError, ValueError):
        return query


def _clause(condition: ast.expr) -> str:
    match condition:
        case _ if ast.unparse(condition) in CLAUSES:
            return CLAUSES[ast.unparse(condition)]
        case ast.Call(ast.Attribute(column, "isna")):
            return f"{_subject(column)} is blank"
        case ast.Compare(low, [ast.Lt(), ast.LtE()], [column, high]):
            return f"{_subject(column)} is over {_value(low)} and at most {_value(high)}"
        case ast.Compare(column, [operator], [value]) if type(operator) in _VERBS:
            return f"{_subject(column)} {_VERBS[type(operator)]} {_value(value)}"
    raise ValueError("not a condition that a slice has")


def _subject(column: ast.expr) -> str:
    match ast.parse(ast.unparse(column).removesuffix(AS_TEXT), mode="eval").body:
        case ast.Name(name):
            return SUBJECTS.get(name, name)
        case ast.Call(ast.Name("column"), [ast.Constant(name)]):
            return str(name)
    raise ValueError("not a column")


def _value(node: ast.expr) -> str:
    value = ast.literal_eval(node)
    return f"“{value}”" if isinstance(value, str) else str(value).lower()
