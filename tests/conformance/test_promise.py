"""No value changes silently: whatever a sender meant is what is stored, or the file is held.

Tables, spellings, splits into files and orders of arrival are drawn from a seed. Nothing here uses the loader's own
rules. PROMISE_SEEDS=2000 draws more.
"""

import csv
import io
import os
import random
import re
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

SEEDS = int(os.environ.get("PROMISE_SEEDS", 60))
KINDS = {
    "count": lambda dice: dice.choice(
        [dice.randrange(1000), dice.randrange(10**4), dice.randrange(-(10**7), 10**7)]
    ),
    "price": lambda dice: Decimal(dice.randrange(-(10**4), 10 ** dice.choice([3, 7]))).scaleb(-2),
    "weight": lambda dice: Decimal(dice.randrange(10**5)).scaleb(-3),
    "day": lambda dice: date(2031, dice.randint(1, 12), 1) + timedelta(dice.randrange(dice.choice([12, 28]))),
    "code": lambda dice: f"{dice.randrange(2000):0{dice.choice([1, 4])}}",
    "statuses": lambda dice: dice.choice(", ").join(
        dice.sample(["200", "301", "404"], dice.choice([1, 1, 3]))
    ),
    "name": lambda dice: dice.choice(
        ["Ann", "Zoë", '5" pipe', "Rome, Italy", "two\nlines", "=1+1", "a;b", "-"]
    ),
}


class Habits(NamedTuple):
    separator: str
    decimal: str
    thousands: str
    dates: str

    @classmethod
    def drawn(cls, dice):
        decimal = dice.choice(".,")
        thousands = dice.choice(["", "", "," if decimal == "." else ".", " ", "\u202f"])
        dates = dice.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])
        return cls(dice.choice(",;\t|"), decimal, thousands, dates)

    def spell(self, value):
        if isinstance(value, date):
            return value.strftime(self.dates)
        if isinstance(value, int | Decimal):
            return f"{value:,}".translate({ord(","): self.thousands, ord("."): self.decimal})
        return value or ""

    def file_of(self, names, rows):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self.separator)
        writer.writerows([["id", *names], *([id, *map(self.spell, values)] for id, values in rows.items())])
        return text.getvalue()


def has_two_meanings(cell):
    """The bytes alone allow both: 1.234 or 1,234, and 03/04/2031."""
    day = re.fullmatch(r"(\d\d)[/.](\d\d)[/.]\d{4}", cell)
    return bool(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell) or (day and max(map(int, day.groups())) <= 12))


def settles(cell):
    """Whether it shows its decimal mark, or its order of day and month."""
    return not has_two_meanings(cell) and bool(
        re.fullmatch(r"\d\d[/.]\d\d[/.]\d{4}|[^.,]*(,[^.,]*\.|\.[^.,]*,|[.,])\d+", cell)
    )


def is_faithful(stored, meant, written):
    """A code of plain digits may be stored as that number. Text is right if it is what was written."""
    if isinstance(stored, str):
        return stored == written or (not isinstance(meant, str) and stored == str(meant))
    return stored == meant or str(stored) == meant


def deliver(landing, dice):
    """Gives the columns, and each file's habits and rows, in their order of arrival."""
    names = dice.sample(sorted(KINDS), dice.randint(1, 4))
    habits, files, next_id = Habits.drawn(dice), {}, 0
    for number in range(dice.randint(2, 5)):
        if dice.random() < 0.15:  # Someone else exports it today.
            habits = Habits.drawn(dice)
        ids = range(next_id, next_id := next_id + dice.choice([1, 2, 3, 12]))
        files[f"{number}.csv"] = (
            habits,
            {id: [KINDS[it](dice) if dice.random() < 0.9 else None for it in names] for id in ids},
        )
    keys = dice.sample(sorted(files), len(files))
    for key in keys:
        landing.put(key, files[key][0].file_of(names, files[key][1]))
        if key == keys[-1] or dice.random() < 0.6:
            for batch in dice.sample(batches := landing.plan(), len(batches)):
                landing.load_batch(batch)
    return names, files


def judge(landing, names, files, outcomes):
    columns = list(landing.types())
    rows = [dict(zip(columns, row, strict=True)) for row in landing.rows()]
    stored = {row["id"]: [row.get(name) for name in names] for row in rows}
    in_order = sorted(landing.entries(), key=lambda entry: entry.settled_at)
    is_one_sender = len({habits for habits, _ in files.values()}) == 1
    settled = set()  # The columns whose spelling a loaded file has shown.
    for entry in in_order:
        habits, rows = files[entry.uri.rpartition("/")[2]]
        outcomes[entry.state] += 1
        assert entry.state in ("loaded", "held")
        assert {id in stored for id in rows} == {entry.state == "loaded"}, entry
        for at, name in enumerate(names) if entry.state == "loaded" else ():
            written = {id: habits.spell(values[at]) for id, values in rows.items()}
            if shows_itself := any(map(settles, written.values())):
                settled.add(name)
            for id, values in rows.items():
                if not is_faithful(stored[id][at], values[at], written[id]):
                    # Only where nothing that had arrived could tell: the cell has two meanings, its file has no
                    # cell that settles them, and the earlier files had none either, or were another sender's.
                    assert has_two_meanings(written[id]), (name, written[id], stored[id][at])
                    assert not shows_itself, (name, written, stored[id][at])
                    assert name not in settled or not is_one_sender, (name, written, stored[id][at])
                    outcomes["two meanings"] += 1


def test_what_is_stored_is_what_was_meant_or_the_file_is_held(new_landing):
    outcomes = Counter()
    for seed in range(SEEDS):
        dice = random.Random(seed)
        with new_landing() as landing:
            landing.configure(batch={"max_files": dice.randint(1, 3)})
            try:
                judge(landing, *deliver(landing, dice), outcomes)
            except AssertionError as error:
                error.add_note(f"seed {seed}")
                raise
    print(dict(outcomes))
    assert outcomes["loaded"] > 2 * outcomes["held"] > 0  # Holding everything would keep the promise too.
