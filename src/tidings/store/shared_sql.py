"""The forms of SQL that the drivers translate, and the check that refuses what they would get wrong.

The drivers translate with regular expressions, which know nothing of quotes or nesting. So both call `check`
first, once for each text, and a statement is refused alike on both databases. `database.py` lists the rules.
"""

import re
from collections.abc import Iterator

PARAMETER = re.compile(r"(?<![:\w]):([a-z_]\w*)")
LIST_PARAMETER = re.compile(r"(?<=\s)= ANY\(:(\w+)\)")
ROWS_PARAMETER = re.compile(r"unnest\(:(\w+)\) AS (\w+)\(([^)]*)\)")
JOIN = re.compile(r"(CROSS|LEFT) JOIN (\w+) (\w+) ON (.*)")
UPDATE_KEY = re.compile(r"(\)\s+WHERE \w+\.\w+) = (r\.\w+)")
ROW_LOCK = re.compile(r"FOR UPDATE(?: OF \w+)?(?: SKIP LOCKED)?")
EXTREME = re.compile(r"\b(greatest|least)\(")
DELETE_RETURNING = re.compile(r"\s*DELETE (FROM .*)\sRETURNING (.*)", re.DOTALL)

_REWRITTEN = (PARAMETER, JOIN, UPDATE_KEY, ROW_LOCK, EXTREME, re.compile(r"\sRETURNING "))
"""What a driver would rewrite even between quotes. Lists and rows both hold a `PARAMETER`."""
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_COLUMN = re.compile(r"\s*\w+\s+(text|bigint|integer|smallint)\s*")
_CLAUSE = (
    r"\b(WHERE|(CROSS|LEFT|INNER) JOIN|JOIN|GROUP BY|HAVING|ORDER BY|LIMIT|OFFSET|FOR UPDATE|UNION|EXCEPT"
    r"|INTERSECT|ON CONFLICT|RETURNING)\b"
)
_VOLATILE = r"\b(\w*random\w*|now|clock_timestamp|unixepoch|julianday|\w*changes)\s*\(|\bcurrent_(time|date)"
_WRITES = ("INSERT", "UPDATE", "DELETE")
_READS = ("SELECT", "VALUES", "SHOW")


class UnsupportedSqlError(Exception):
    """A statement has a shape that a driver would get wrong. This is a bug in the code that wrote it."""


def check(sql: str, *, returns_rows: bool) -> None:
    """Raises UnsupportedSqlError unless both drivers translate `sql` correctly.

    `returns_rows` is true for `fetch`, and false for `execute`.
    """
    if shape := next(_wrong_shapes(sql, returns_rows), None):
        raise UnsupportedSqlError(f"Unsupported SQL: {shape}. The statement: {' '.join(sql.split())}")


def _wrong_shapes(sql: str, returns_rows: bool) -> Iterator[str]:
    code = _QUOTED.sub("''", sql)
    if _find(r"--|/\*", code):
        yield "a comment"
    if ";" in code:
        yield "a semicolon; several statements need `run_script`"
    if _find(r"\$|\bE''", code):
        yield "a numbered parameter, or a string in $$ or E''"
    for quoted in _QUOTED.findall(sql):
        if any(form.search(quoted) for form in _REWRITTEN):
            yield f"a translated form between quotes, in {quoted}; pass that text as a parameter"
    yield from _wrong_statement(code, returns_rows)
    yield from _wrong_parameters(code)
    yield from _wrong_joins(code)
    yield from _wrong_update_keys(code)
    yield from _wrong_locks(code)
    yield from _wrong_extremes(code)


def _wrong_statement(code: str, returns_rows: bool) -> Iterator[str]:
    """SQLite's `fetch` wraps the statement in a SELECT, and its `execute` counts only changed rows."""
    verb = _verb(code)
    if _find(r"\bRETURNING\b", _outermost(code)):
        if not returns_rows:
            yield "RETURNING through `execute`; use `fetch`"
        elif deletion := DELETE_RETURNING.fullmatch(code):
            yield from _wrong_deletion(deletion[1], deletion[2])
        else:
            yield "RETURNING on anything but a plain `DELETE FROM`"
    elif not returns_rows:
        if verb not in _WRITES:
            yield "a statement through `execute` that is no INSERT, UPDATE or DELETE"
    elif verb not in _READS or _find(r"\(\s*(INSERT|UPDATE|DELETE)\b", code):
        yield "a write through `fetch`, or another statement that is no SELECT; use `execute` or `run_script`"


def _wrong_deletion(source: str, returned: str) -> Iterator[str]:
    """SQLite selects the rows and then deletes them, so both statements must find the same ones."""
    if not re.fullmatch(r"\s*(\*|\w+(\s*,\s*\w+)*)\s*", returned):
        yield "RETURNING of anything but column names or *"
    if _find(r"\b(USING|LIMIT|ORDER\s+BY)\b", _outermost(source)):
        yield "DELETE ... RETURNING with a USING, ORDER BY or LIMIT of its own"
    for opening in re.finditer(r"\(", source):
        subquery = _outermost(source[opening.end() :])
        if _find(r"\bLIMIT\b", subquery) and not _find(r"\bORDER\s+BY\b", subquery):
            yield "DELETE ... RETURNING whose subquery has a LIMIT but no ORDER BY"
    if _find(_VOLATILE, source):
        yield "DELETE ... RETURNING whose condition depends on chance or the time"


def _wrong_parameters(code: str) -> Iterator[str]:
    for colon in re.finditer(r"(?<!:):(?!:)", code):
        if not PARAMETER.match(code, colon.start()):
            yield "a parameter that is not `:lower_case`, or that touches the word before it"
    lists = LIST_PARAMETER.findall(code)
    if _count(r"\bANY\s*\(\s*:", code) != len(lists):
        yield "a list that is not written `x = ANY(:name)`"
    tables = ROWS_PARAMETER.findall(code)
    if _count(r"\bunnest\s*\(\s*:", code) != len(tables):
        yield "rows that are not written `unnest(:name) AS r(column type, ...)`"

    # A name is bound once, so it must mean the same wherever it stands.
    uses = {(name, "list") for name in lists}
    for name, _, columns in tables:
        typed = [_COLUMN.fullmatch(column) for column in columns.split(",")]
        if not all(typed):
            yield "a column of `unnest` whose type is not text, bigint, integer or smallint"
        uses.add((name, " ".join(column[1] for column in typed if column)))
    uses |= {
        (name, "value") for name in PARAMETER.findall(ROWS_PARAMETER.sub("", LIST_PARAMETER.sub("", code)))
    }
    if len(uses) != len(dict(uses)):
        yield "one parameter used in two ways, such as a list and a value"


def _wrong_joins(code: str) -> Iterator[str]:
    """PostgreSQL moves the rest of the join's line, and nothing else, into a subquery."""
    for keyword in re.finditer(r"\b(CROSS|LEFT)\s+(OUTER\s+)?JOIN\b", code, re.IGNORECASE):
        if not (join := JOIN.match(code, keyword.start())):
            yield "a join that is not written `CROSS JOIN t alias ON ...` or `LEFT JOIN t alias ON ...`"
            continue
        condition, outermost = join[4], _outermost(join[4])
        if len(outermost) < len(condition) or _find(f"{_CLAUSE}|,", outermost):
            yield "a join whose line goes on after its condition"
        if condition.count("(") > condition.count(")") or not _ends_clause(code[join.end() :]):
            yield "a join condition that goes on past its line"


def _wrong_update_keys(code: str) -> Iterator[str]:
    """PostgreSQL wraps the key's right side in an array, so that it looks each row up."""
    outermost = _outermost(code)
    if _verb(code) == "UPDATE" and (source := _find(r"(?<!DISTINCT )\bFROM\s+", outermost)):
        rows = ROWS_PARAMETER.match(code, source.end())
        if not (rows and UPDATE_KEY.match(code, rows.end() - 1)):
            yield "an UPDATE ... FROM that is not written `FROM unnest(...) AS r(...) WHERE t.key = r.key`"
    for key in UPDATE_KEY.finditer(code):
        rest = code[key.end() :]
        if not (_ends_clause(rest) or _find(r"^\s*(AND|OR)\b", rest)):
            yield "an expression in place of `r.key` in `WHERE t.key = r.key`"


def _wrong_locks(code: str) -> Iterator[str]:
    """SQLite drops the lock, and would take what is left of a longer one for a table or an alias."""
    for keyword in re.finditer(r"\bFOR\s+(UPDATE|SHARE|NO\s+KEY|KEY)\b", code, re.IGNORECASE):
        lock = ROW_LOCK.match(code, keyword.start())
        if not (lock and _ends_clause(code[lock.end() :])):
            yield "a row lock that is not written `FOR UPDATE [OF t] [SKIP LOCKED]`"


def _wrong_extremes(code: str) -> Iterator[str]:
    """They become SQLite's `max` and `min`, which are aggregates when given one argument."""
    for name in re.finditer(r"\b(greatest|least)\s*\(", code, re.IGNORECASE):
        if not EXTREME.match(code, name.start()) or "," not in _outermost(code[name.end() :]):
            yield "`greatest` or `least` that is not written `greatest(a, b)`, with two or more arguments"


def _verb(code: str) -> str:
    """Returns the statement's first keyword, or the one that follows its WITH clause."""
    pattern = r"\b(SELECT|VALUES|INSERT|UPDATE|DELETE)\b" if _find(r"^\s*WITH\b", code) else r"\w+"
    word = _find(pattern, _outermost(code))
    return word[0].upper() if word else ""


def _outermost(code: str) -> str:
    """Blanks out all that is in parentheses, and stops before a `)` that closes an earlier `(`."""
    kept, depth = [], 0
    for character in code:
        depth -= character == ")"
        if depth < 0:
            break
        kept.append(" " if depth else character)
        depth += character == "("
    return "".join(kept)


def _ends_clause(rest: str) -> bool:
    """Tells whether `rest`, the text after a clause, adds nothing to that clause."""
    return bool(_find(rf"^\s*(\Z|\)|{_CLAUSE})", rest))


def _find(pattern: str, code: str) -> re.Match[str] | None:
    return re.search(pattern, code, re.IGNORECASE)


def _count(pattern: str, code: str) -> int:
    return len(re.findall(pattern, code, re.IGNORECASE))
