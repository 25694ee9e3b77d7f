import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backtrail.edits import AlreadyApplied, EditRefused, apply_edit, rewrite

CART = """class Cart:
    def total(self, tax):
        # Add up the price of every item in the cart.
        amount = sum(item.price for item in self.items)

        label = describe(amount, "net", currency=self.currency)  # For the log.
        self.log(label)
        return amount * tax

    def clear(self):
        self.items = []
"""
RETURN = "        return amount * tax\n"
GUARDED = "        if tax:\n            return amount * tax\n"
QUOTE = CART[CART.index("    def total") : CART.index(RETURN) + len(RETURN)]


def edit(before, old, new):
    return apply_edit(before.encode(), old, new).decode()


def refusal(before, old, new):
    with pytest.raises(EditRefused) as raised:
        edit(before, old, new)
    return raised.value


def each_line(change):
    return lambda text: "".join(map(change, text.splitlines(keepends=True)))


def replacing(old, new):
    return lambda text: text.replace(old, new)


def numbered(gutter):
    return lambda text: "".join(
        gutter.format(n) + line for n, line in enumerate(text.splitlines(keepends=True), 7)
    )


def eliding(text):
    return (
        text[: text.index("        amount =")] + "    # ...\n" + text[text.index("        self.") :]
    )


SLIPS = {
    "none": str,
    "blank dropped": replacing("\n\n", "\n"),
    "blank added": replacing("tax):\n", "tax):\n\n"),
    "trailing space": replacing("items)\n", "items)  \n"),
    "curly quotes": replacing('"net"', "“net”"),
    "other quotes": replacing('"net"', "'net'"),
    "rewrapped": replacing('(amount, "net", ', '(\n            amount,\n            "net",\n    '),
    "comment reworded": replacing("every item in the", "each item in the"),
    "comment left out": replacing("        # Add up the price of every item in the cart.\n", ""),
    "trailing comment left out": replacing("  # For the log.", ""),
    "begins inside a line": replacing("    def total", "total"),
    "elision": eliding,
}
WRAPPINGS = {
    "none": str,
    "indent dropped": each_line(lambda line: line.removeprefix("    ")),
    "indent added": each_line(lambda line: "  " + line if line.strip() else line),
    "tabs": replacing("    ", "\t"),
    "narrow indent": replacing("    ", "  "),
    "gutter": numbered("{:6}\t"),
    "colon gutter": numbered("{}: "),
    "bar gutter": numbered("{:4} | "),
    "escaped": lambda text: text.replace('"', '\\"').replace("\n", "\\n"),
    "entities": replacing('"', "&quot;"),
    "fenced": lambda text: f"```python\n{text}```",
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_mistakes_in_quoting_do_not_reach_the_file(wrapping):
    for name, slip in SLIPS.items():
        if (name, wrapping) == ("begins inside a line", "narrow indent"):
            continue  # Only one depth is left to see, which a shift would explain as well.
        old, new = (WRAPPINGS[wrapping](slip(q)) for q in (QUOTE, QUOTE.replace(RETURN, GUARDED)))

        assert edit(CART, old, new) == CART.replace(RETURN, GUARDED), name


def test_an_edit_quoted_with_spaces_lands_with_tabs():
    after = edit(CART.replace("    ", "\t"), RETURN, GUARDED)
    assert after == CART.replace(RETURN, GUARDED).replace("    ", "\t")


def test_numbers_in_new_are_kept_when_only_old_has_a_gutter():
    before = "codes = {\n200: 'fine',\n}\n"
    after = edit(before, "1: codes = {\n2: 200: 'fine',", "codes = {\n200: 'fine',\n404: 'lost',")
    assert after == "codes = {\n200: 'fine',\n404: 'lost',\n}\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a\r\nb\r\nc\r\n", "a\r\nB\r\nB2\r\nc\r\n"),
        ("a\nb\r\nc\n", "a\nB\r\nB2\r\nc\n"),
        ("a\rb\rc\r", "a\rB\rB2\rc\r"),
        ("a\r\nb", "a\r\nB\r\nB2"),
        ("a\nb\nc\r", "a\nB\nB2\nc\r"),
    ],
)
def test_new_lines_follow_their_neighbours(before, after):
    assert edit(before, "a\nb\n", "a\nB\nB2\n") == after


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(*[st.text("ab \n", max_size=12)] * 3)
def test_a_unique_exact_match_is_replaced_literally(above, below, new):
    assert edit(f"{above}=<old>{below}\n", "<old>", new) == f"{above}={new}{below}\n"


def test_an_empty_old_only_creates():
    assert edit("", "", "new\r\n") == "new\r\n"
    assert "already has content" in str(refusal("x\n", "", "new\n"))
    assert "nothing would change" in str(refusal("x\n", "x", "x"))


@pytest.mark.parametrize("old", ["go()", "  go( )\n"])
def test_two_matches_are_refused_with_both_positions(old):
    message = str(refusal("if a:\n\tgo()\nif b:\n\tgo()\n", old, "stop()"))

    assert "at lines 2, 4" in message
    assert "     3\tif b:" in message


def test_twins_are_not_told_apart_by_a_guess():
    twins = CART + CART.replace("every item", "each items")
    old = QUOTE.replace("every item", "each item")

    assert "more than one place" in str(refusal(twins, old, old.replace(RETURN, GUARDED)))


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("amount * tax", "amount + tax"),
        ("self.log(label)\n", "self.log(label)\n        audit()\n"),
        ("self.log(label)\n", "self.log(label)\n        # Mind the rounding.\n"),
        ("        return amount", "    return amount"),
        ("amount * tax", "amount * tax  # Agreed."),
    ],
)
def test_a_stale_quote_is_refused_with_the_real_text(was, now):
    error = refusal(CART.replace(was, now), QUOTE, QUOTE.replace(RETURN, GUARDED))

    assert not isinstance(error, AlreadyApplied)
    assert "     2\t    def total(self, tax):" in str(error)
    assert now.strip().splitlines()[-1] in str(error)


def test_a_refusal_points_at_the_line_that_differs():
    message = str(refusal(CART, QUOTE.replace("self.log", "self.note"), "pass"))

    assert "Line 7 is:         self.log(label)\n`old` has:         self.note(label)" in message
    assert "nothing there is like it" in str(refusal(CART, "import zlib", "import gzip"))


@pytest.mark.parametrize(
    ("before", "old"),
    [("x = 10\n", "x = 1"), ("max = 1\n", "x = 1"), ("say('a  b')\n", "say('a b')")],
)
def test_a_near_miss_on_the_changed_line_is_refused(before, old):
    assert before.strip() in str(refusal(before, old, "x = 2"))


@pytest.mark.parametrize("wrapping", ["none", "indent dropped", "gutter"])
@pytest.mark.parametrize(
    ("was", "now"),
    [
        (RETURN, GUARDED),
        (RETURN, RETURN + "        # Done.\n"),
        ("every item", "each item"),
        ("        self.log(label)\n", ""),
    ],
)
def test_an_edit_sent_twice_is_already_applied(wrapping, was, now):
    old, new = (WRAPPINGS[wrapping](text) for text in (QUOTE, QUOTE.replace(was, now)))
    assert isinstance(refusal(edit(CART, old, new), old, new), AlreadyApplied)


def test_indenting_twice_is_already_applied():
    assert isinstance(refusal("  a\n  b\n", "a\nb\n", "  a\n  b\n"), AlreadyApplied)


def test_an_elision_in_old_alone_deletes_nothing():
    assert "deleted unseen" in str(refusal(CART, eliding(QUOTE), "    total = None\n"))


@pytest.mark.parametrize(
    "note",
    [
        "# ... rest unchanged",
        "// (remaining lines omitted for brevity)",
        "/* existing code */",
        "<!-- The rest of the file is as before -->",
        "pass  # same as before",
        "...",
    ],
)
def test_a_placeholder_never_replaces_code(note):
    short = f"    def total(self, tax):\n        {note}\n{GUARDED}"

    assert "3 lines deleted" in str(refusal(CART, QUOTE, short))
    with pytest.raises(EditRefused, match="targeted edit"):
        rewrite(CART.encode(), CART.replace(QUOTE, short))


def test_a_comment_that_only_sounds_like_a_placeholder_is_written():
    after = CART.replace(RETURN, "        # The tax stays the same.\n        return amount * TAX\n")
    assert rewrite(CART.encode(), after) == after.encode()


def test_a_rewrite_keeps_the_ends_of_unchanged_lines():
    assert rewrite(b"a\r\nb\nc\r\n", "a\nnew\nb\nC\n") == b"a\r\nnew\r\nb\nC\r\n"
    assert rewrite(b"a\nb", "a\nb\n") == b"a\nb\n"
    assert rewrite(b"a\n", "") == b""
    assert rewrite(b"", "a\r\n") == b"a\r\n"


@pytest.mark.parametrize("new", ["self.items = []\nsave()", "if full:\n    self.items = []"])
def test_lines_added_without_the_indentation_are_refused(new):
    assert "lacks that line's indentation" in str(refusal(CART, "self.items = []", new))


def test_a_quote_may_begin_after_the_indentation():
    added = "\n        save()\n\ndone()"
    assert edit(CART, "self.items = []", "self.items = []" + added) == CART[:-1] + added + "\n"
