import pytest

from backtrail.edits import changed_names

CART = b"""import os

# Prices are in cents.
class Cart:
    limit = 1

    @cached(2)
    def total(
        self, tax=3
    ):
        if self.items:
            return sum(4)

    def clear(self):
        self.items = [5]

LAST = 6
"""


@pytest.mark.parametrize(
    ("digits", "names"),
    [
        ("1", ["Cart"]),
        ("2", ["total"]),
        ("3", ["total"]),
        ("4", ["total"]),
        ("345", ["total", "clear"]),
        ("6", []),
    ],
)
def test_the_innermost_definition_is_named(digits, names):
    after = CART.translate(bytes.maketrans(digits.encode(), b"0" * len(digits)))
    assert changed_names(CART, after) == names


@pytest.mark.parametrize(
    "source",
    [
        "export async function total(a) {\n  if (a) {\n    return 1;\n  }\n}\n",
        "const total = async (a) => {\n  each(a, function () {\n    go(1);\n  });\n};\n",
        "class Cart {\n  total(a: number): number {\n    return 1;\n  }\n}\n",
        "export interface total {\n  a: 1;\n}\n",
        "func (c *Cart) total(a int) int {\n\treturn 1\n}\n",
        "type total struct {\n\ta [1]int\n}\n",
        "impl Cart {\n    pub(crate) fn total<T>(&self) -> u8 {\n        1\n    }\n}\n",
        "static int *total(int a)\n{\n#ifdef X\n\treturn 1;\n#endif\n}\n",
        "class Cart {\n  public List<Item> total(int a) throws Oops {\n    return 1;\n  }\n}\n",
        "module Shop\n  def self.total\n    1\n  end\nend\n",
        "# Shop\n\nIt sells things.\n\n## `total`\n\n```sh\n# run it\necho 1\n```\n",
    ],
)
def test_other_languages(source):
    assert changed_names(source.encode(), source.replace("1", "2").encode()) == ["total"]


@pytest.mark.parametrize(
    "source",
    [
        "# Settings\n\nport: 1\n",
        "# Set up\nimport os\nx = 1\n",
        "describe('cart', () => {\n  go(1);\n});\n",
        "configure(\n    debug=1,\n)\n",
        "if (ready) {\n  go(1);\n}\n",
        "\x001",
    ],
)
def test_no_name_is_better_than_a_wrong_one(source):
    assert changed_names(source.encode(), source.replace("1", "2").encode()) == []


def test_added_removed_and_renamed_definitions():
    extra = b"\nclass Order:\n    def pay(self):\n        pass\n"

    assert changed_names(CART, CART + extra) == ["Order"]
    assert changed_names(CART + extra, CART) == ["Order"]
    assert changed_names(CART, CART.replace(b"clear", b"empty")) == ["empty"]
