import pytest


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("locals = {\n  a = 1\n}\nb = local.a", '1:1: locals is a block and takes no "=". Write "locals {".'),
        ("a = {\n  trigger {\n    on = true\n  }\n}", '2:3: inside an object, a key needs "=". Write "trigger = {".'),
        ("a = {\n  b = 1\n  ...\n}", '3:3: this "..." is left over. Remove it, or write the part that it stands for.'),
        (r'a = "\.csv"', r'1:6: "\." is not an escape. For a backslash, write two: "\\.".'),
        ("a = {\n  b = {\n    c = 1\n  d = 2\n}\n", '2:7: this "{" is never closed. Add the missing "}".'),
    ],
)
def test_each_common_slip_has_its_own_message(errors, text, error):
    assert errors(text) == [f"m.hcl:{error}"]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("service {\n  a = 1\n}", '1:1: "service" is not a block. Write "service = {".'),
        ("a = [1, 2\nb = 3", '1:5: this "[" is never closed. Add the missing "]".'),
        ("a = { b = [1 }", '1:11: this "[" is never closed: line 1 has "}" instead.'),
        ("a = 1 }", '1:7: this "}" closes nothing.'),
        ("a = 'x'", "1:5: strings take double quotes."),
        ("a = \u201cx\u201d", "1:5: this is a typographic quote mark."),
        ("a =\u00a01", "1:4: the invisible character U+00A0 has no meaning outside a string."),
        ('a = "x\nb = "y"', "1:5: this string is not closed on its line."),
        ('a = "${b"\n', '1:6: this "${" is never closed.'),
        ("a = <<EOT\nx\n", "1:5: this heredoc is never closed. End it with EOT on a line of its own."),
        ('a = "%{ if true }x"', '1:6: this directive is never closed. Add "%{ endif }".'),
        ("a: 1", '1:2: ":" does not belong here. An attribute is written "name = value".'),
        ('"a" = 1', "1:1: a name belongs here"),
        ("a =\nb = 1", "1:4: a value must follow"),
        ("a = 1 b = 2", "1:7: start a new line here"),
        ("a = 1,\nb = 2", '1:6: "," is not expected here.'),
        ("a = { b = 1 c = 2 }", '1:13: put a comma or a new line before "c".'),
        ('a = [\n  "x"\n  "y"\n]', "3:3: a comma or an operator is missing before this."),
        ("a = {\n  b = 1\n  + 2\n}", '3:3: a line cannot start with "+".'),
        ("a = { for = 1 }", '1:7: "for" starts a loop here. As a key, put it in quotes.'),
        ("a = { b = 1,, c = 2 }", "1:13: this comma follows no entry on its line."),
        ("locals {\n  a = 1 }", "2:3: in a block of several lines, the braces share a line with no attribute."),
        ("a = prod", '1:5: nothing is named "prod". Put text in double quotes.'),
        ("a = True", '1:5: nothing is named "True". Did you mean "true"?'),
        ("locals { b = 1 }\na = b", '2:5: nothing is named "b". Did you mean "local.b"?'),
        ("locals { b = 1 }\na = locals.b", '2:5: nothing is named "locals". Did you mean "local"?'),
        ("a = var.env", '1:5: nothing is named "var". Outside values must be passed in as context.'),
        ("locals { name = 1 }\na = true ? 1 : local.nmae", '2:22: no local is named "nmae". Did you mean "name"?'),
        ('a = { b = [uper("x")] }', '1:12: a.b[0]: no function is named "uper". Did you mean "upper"?'),
        ("a = { host = 1 }.hots", '1:18: a: this object has no key "hots". Did you mean "host"?'),
        ("a = [1][2]", "1:9: a: this list has no element 2: its indexes are 0 to 0."),
        ('a = "x" + "y"', '1:5: a: expected a number, but this is the string "x". To join text, write "${a}${b}".'),
        ('a = join(",", 1)', "1:15: a: argument 2 of join(): expected a list, but this is the number 1."),
        ("a = upper()", "1:5: a: upper() takes 1 argument, but has 0."),
        ('a = "x${[1]}"', "1:9: a: cannot put a list in a string. Use join() or jsonencode()."),
        ("a = true ? 1 : []", "1:5: a: both results of a condition must have the same type, but they are a number and"),
    ],
)
def test_a_mistake_is_explained_at_its_place(errors, text, error):
    (line,) = errors(text)
    assert line.startswith(f"m.hcl:{error}")


def test_a_cycle_is_named_once(errors):
    assert errors("locals {\n  a = local.b\n  b = [local.c]\n  c = try(local.a, 1)\n}\nx = local.b") == [
        "m.hcl:2:3: these locals form a cycle: local.a -> local.b -> local.c -> local.a. Remove one of the references."
    ]


def test_all_mistakes_are_reported_in_order_with_their_lines_and_without_their_consequences(report):
    text = 'b = [upper(local.a), lower(1, 2)]\nlocals {\n  a = 1 + "x${1}" * 2\n}\n'
    assert report(text) == (
        "m.hcl:1:22: b[1]: lower() takes 1 argument, but has 2.\n"
        "  1 | b = [upper(local.a), lower(1, 2)]\n"
        "    |                      ^^^^^^^^^^^\n"
        'm.hcl:3:11: local.a: expected a number, but this is the string "x1".\n'
        '  3 |   a = 1 + "x${1}" * 2\n'
        "    |           ^^^^^^^^^^^"
    )


def test_a_syntax_error_in_one_value_does_not_hide_other_mistakes(errors):
    assert errors("a = {\n  b = 1 +\n  c = [1 2]\n}\nd = a.\ne = xyzzy()") == [
        'm.hcl:2:10: a value must follow "+". To go on in the next line, use parentheses.',
        "m.hcl:3:10: a comma or an operator is missing before this.",
        'm.hcl:5:7: a value must follow ".". To go on in the next line, use parentheses.',
        'm.hcl:6:5: e: no function is named "xyzzy".',
    ]


def test_a_flood_of_mistakes_is_cut_short(errors):
    lines = errors("".join(f"a{number} = nope()\n" for number in range(80)))
    assert (len(lines), lines[-1]) == (51, "... and 30 more.")


def test_an_excerpt_of_a_long_line_is_short_and_holds_no_control_characters(report):
    _, excerpt, marker = report(f'a = ["{"x" * 5000}\x1b[2J", nope()]').splitlines()
    assert len(excerpt) < 130
    assert "\x1b" not in excerpt
    assert excerpt[marker.index("^") :] == "nope()]"
