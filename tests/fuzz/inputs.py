"""Seeded inputs that are nearly right, since those get furthest into the compiled loops."""

import json
from decimal import Decimal

import pyarrow as pa

_CHARACTERS = [*'ab 019,;"\\/\n\r\t\0\x1f\x7f\u00e9\u00a0\u20ac\ufeff\U0001f600', "x" * 15, "y" * 33]
_STRAY_BYTES = [
    *(bytes([it]) for it in b'",;:{}[]\\u\n\r \0-+.eE09Z\xff\xc3\xed'),
    b"\\ud83d",
    b"\\udc00",
    b"null",
    b"NaN",
]
_SPELLINGS = {
    "bigint": ["0", "-7", "1234567", "9223372036854775807", "-9223372036854775808"],
    "integer": ["2147483647", "-2147483648", "12"],
    "boolean": ["true", "FALSE", "True"],
    "numeric": ["0.5", "-12.50", "100", "1e-3", "0.000"],
    "numeric(4,2)": ["99.99", "-1.500", "0"],
    "date": ["2032-02-29", "1900-02-28", "0001-01-01", "9999-12-31", "2000-04-30"],
    "timestamp": [
        "2031-03-04",
        "2031-03-04T09",
        "2031-03-04 23:59",
        "1969-12-31T23:59:59.999999",
        "2031-03-04 09:30:00.250000000",
    ],
    "timestamp(3)": ["2031-03-04 09:30:00.125"],
    "timestamptz": [f"2031-03-04T09:30:00{it}" for it in ("Z", ".5+14:00", "-12:00", " +0530", "-03")]
    + ["2031-03-04T08:00-12:00", "2031-03-04 08:00Z", "2031-03-04 08:00-12"],
}
ALL_SPELLINGS = [it.encode() for own in _SPELLINGS.values() for it in own]


def damaged(data, dice):
    """Half of the time, with a few bytes added, changed or taken out."""
    for _ in range(dice.choice([0, 0, 0, 1, 1, 3])):
        at = dice.randint(0, len(data))
        stray = dice.choice([b"", dice.choice(_STRAY_BYTES), b"%d" % dice.randrange(10)])
        data = data[:at] + stray + data[at + dice.choice([0, 1, 1]) :]
    return data


def text(dice):
    return "".join(dice.choices(_CHARACTERS, k=dice.choice([0, 1, 2, 5])))


def csv_file(dice):
    """Gives its bytes and its settings."""
    delimiter, width, end = dice.choice(",;\t"), dice.randint(1, 4), dice.choice(["\n", "\r\n", "\r"])
    separator = delimiter + dice.choice(["", "", " "])

    def cell():
        own = text(dice)
        is_quoted = (
            dice.random() < 0.2 or any(it in own for it in (delimiter, "\n", "\r")) or own.startswith('"')
        )
        return '"' + own.replace('"', '""') + '"' if is_quoted else own

    rows = end.join(separator.join(cell() for _ in range(width)) for _ in range(dice.randint(0, 6)))
    header = separator.join("klmn"[:width]) + end
    settings = {"delimiter": delimiter, "quote": dice.choice(['"', '"', None, ""])}
    return header.encode() + damaged((rows + dice.choice(["", end])).encode(), dice), settings


def json_file(dice):
    def value(depth):
        match dice.randrange(7 if depth < 3 else 5):
            case 0 | 1:
                return text(dice)
            case 2:
                return dice.choice([0, -1, 10**17, 2**63, 1.5, -1e-7, 1e100])
            case 3 | 4:
                return dice.choice([None, True, False, 7, 7, float("nan") if dice.random() < 0.2 else 8])
            case 5:
                return [value(depth + 1) for _ in range(dice.randint(0, 3))]
        return {dice.choice([text(dice), "k1", "k2"]): value(depth + 1) for _ in range(dice.randint(0, 3))}

    keys = ["a", "ab", "a long key, of 24 bytes.", text(dice), text(dice)]
    rows = (
        {key: value(0) for key in dice.sample(keys, dice.randint(0, 3))} for _ in range(dice.randint(1, 5))
    )
    layout = {"ensure_ascii": dice.random() < 0.5, "separators": dice.choice([(",", ":"), (" ,\t", "\r: ")])}
    return damaged(
        dice.choice(["\n", "\r\n", "\n\n"]).join(json.dumps(it, **layout) for it in rows).encode(), dice
    )


def spelled_values(dice):
    """Gives a type's name, and text that may be of that type."""
    type = dice.choice(list(_SPELLINGS))
    value = damaged(damaged(dice.choice(_SPELLINGS[type]).encode(), dice), dice).decode(errors="ignore")
    return type, sliced([value, None, _SPELLINGS[type][0]], pa.string(), dice)


def typed_column(rows, dice):
    """Gives a type's name, and values as a sink gets them."""

    def number(digits):
        return dice.randint(-(10**digits) + 1, 10**digits - 1)

    def numeric_text():
        whole, decimals = (str(abs(number(dice.randint(1, 30)))) for _ in range(2))
        forms = [whole, f"{whole}.{decimals}", f".{decimals}", f"{whole}.", f"00{whole}.0{decimals}00"]
        finite = dice.choice(["", "-"]) + dice.choice(forms) + dice.choice(["", "", "e5", "E-7", "e+130"])
        return finite if dice.random() < 0.9 else dice.choice(["NaN", "inf", "-Infinity"])

    scale, digits = dice.randint(-3, 20), dice.choice([1, 5, 18, 19, 30])
    name, type, make = dice.choice(
        [
            ("smallint", pa.int16(), lambda: number(4)),
            ("integer", pa.int32(), lambda: number(9)),
            ("bigint", pa.int64(), lambda: number(18)),
            ("double precision", pa.float64(), dice.random),
            ("boolean", pa.bool_(), lambda: dice.random() < 0.5),
            ("date", pa.date32(), lambda: number(5)),
            ("timestamp", pa.timestamp("us"), lambda: number(16)),
            ("text", pa.string(), lambda: text(dice)),
            ("jsonb", pa.string(), lambda: json.dumps(text(dice))),
            ("numeric", pa.string(), numeric_text),
            ("numeric", pa.decimal128(38, scale), lambda: Decimal(f"{number(digits)}e{-scale}")),
        ]
    )
    return name, sliced([make() if dice.random() < 0.8 else None for _ in range(rows)], type, dice)


def sliced(values, type, dice):
    """An array that does not start where its buffers do."""
    skipped = dice.choice([0, 0, 3, 11])
    return pa.array(values[:1] * skipped + values, type)[skipped:]
