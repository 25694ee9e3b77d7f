import pytest

from backtrail.edits import merge

PYTHON = """def total(cart, tax):
  if not cart: return 0
  amount = price(cart, 'net', tax) + fee
  if amount:
    log('a  b')
    send(amount)
  return amount
"""
BLACKENED = """def total(cart, tax):
    if not cart:
        return 0
    amount = (
        price(
            cart,
            "net",
            tax,
        )
        + fee
    )
    if amount:
        log("a  b")
        send(amount)
    return amount
"""
SCRIPT = """const names = items.map(item => item.name)
function show (name) {
    print('name', name)
}
"""
PRETTIER = """const names = items.map(
  (item) => item.name,
);
function show(name) {
  print("name", name);
}
"""


def merged(base, mine, old, new):
    assert base.count(old) == 1
    return merge(base.encode(), mine.encode(), base.replace(old, new).encode())


@pytest.mark.parametrize(
    ("old", "new", "was", "now"),
    [
        ("'net'", "'gross'", '"net"', '"gross"'),
        ("'net', ", "", '            "net",\n', ""),
        ("+ fee", "+ postage", "+ fee", "+ postage"),
        ("return 0", "return None", "return 0", "return None"),
        ("    log('a  b')\n", "", '        log("a  b")\n', ""),
        ("    send(", "    audit('x')\n    send(", "send(", 'audit("x")\n        send('),
        ("    send(", "    if on:\n      send(", "send(", "if on:\n            send("),
        ("    send(", "  send(", "    send(", "send("),
    ],
)
def test_a_change_lands_in_the_new_python_format(old, new, was, now):
    result = merged(PYTHON, BLACKENED, old, new)

    assert result.clean
    assert result.keeping_mine.decode() == BLACKENED.replace(was, now)


@pytest.mark.parametrize(("old", "new"), [("item.name", "item.title"), ("print", "alert")])
def test_a_change_lands_in_the_new_script_format(old, new):
    result = merged(SCRIPT, PRETTIER, old, new)

    assert result.clean
    assert result.keeping_mine.decode() == PRETTIER.replace(old, new)


def test_a_change_lands_in_aligned_go():
    base = "package a\n\ntype T struct {\n  id int\n  title string\n}\n"
    mine = "package a\n\ntype T struct {\n\tid    int\n\ttitle string\n}\n"

    assert merged(base, mine, "int", "uint").keeping_mine == mine.replace("int", "uint").encode()


def test_a_real_edit_beside_the_reformatting_stays():
    mine = BLACKENED.replace("send(amount)", "send(amount, now)")

    result = merged(PYTHON, mine, "log(", "note(")

    assert result.clean
    assert result.keeping_mine.decode() == mine.replace("log(", "note(")


@pytest.mark.parametrize("replacement", ["", "    other()\n"])
@pytest.mark.parametrize(
    ("line", "mine"),
    [
        ("    log('a  b')\n", BLACKENED.replace("a  b", "a b")),
        ("    send(amount)\n", BLACKENED.replace("        send", "    send")),
        ("    send(amount)\n", PYTHON.replace("    send", "  send")),
        ("    send(amount)\n", BLACKENED.replace("send(amount)", "send((amount,))")),
    ],
)
def test_a_change_of_meaning_is_not_taken_for_formatting(line, mine, replacement):
    result = merged(PYTHON, mine, line, replacement)

    assert not result.clean
    assert result.keeping_mine.decode() == mine


@pytest.mark.parametrize(
    ("base", "mine"),
    [
        ("x = (1)\n", "x = (1,)\n"),
        ("x = t[1]\n", "x = t[1,]\n"),
        ("x = (a + 1) * b\n", "x = a + 1 * b\n"),
        ("echo '$HOME' 1\n", 'echo "$HOME" 1\n'),
        ('x = """\n  1\n"""\n', 'x = """\n    1\n"""\n'),
        ("fn f() -> u8 {\n    1;\n}\n", "fn f() -> u8 {\n    1\n}\n"),
        ("a:\n  b: 0\n  c: 1\n", "a:\n  b: 0\nc: 1\n"),
    ],
)
def test_punctuation_with_meaning_is_not_formatting(base, mine):
    assert not merged(base, mine, "1", "2").clean
