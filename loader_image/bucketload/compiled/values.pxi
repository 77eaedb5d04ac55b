# Parses text in its usual spellings. Each function gives None at the first value that is spelled otherwise.
# Whatever one accepts, the rules in `schema` read the same way.


cdef class Column:
    """An Arrow array's buffers. Its rows are those from `first` to before `end`."""

    cdef Bytes validity, data
    cdef const int32_t[::1] offsets
    cdef Index first, end
    cdef bint has_nulls

    def __init__(self, array):
        buffers = array.buffers()
        self.first, self.end, self.has_nulls = array.offset, array.offset + len(array), array.null_count > 0
        self.validity, self.data = view_of(buffers[0], np.uint8), view_of(buffers[len(buffers) - 1], np.uint8)
        self.offsets = view_of(buffers[1] if len(buffers) == 3 else None, np.int32)

    @cython.final
    cdef inline int has_value(self, Index row) except -1 nogil:
        return not self.has_nulls or bit_at(self.validity, row)


ctypedef int (*Parse)(Column text, Index at, Index end, int64_t* value) except -1 nogil


cdef inline parse_each(text, Parse parse):
    """Return the values as NumPy's integers, or None if `parse` returns False for one."""
    cdef Column column = Column(text)
    values = np.zeros(column.end, np.int64)
    cdef int64_t[::1] into = values
    cdef int64_t value = 0
    cdef Index row
    cdef bint is_usual = True
    with nogil:
        for row in range(column.first, column.end):
            if column.has_value(row):
                is_usual = parse(column, column.offsets[row], column.offsets[row + 1], &value)
                if not is_usual:
                    break
                into[row] = value
    return values if is_usual else None


cdef in_place_of(text, values, type):
    """Return the values as an array that has the text's nulls."""
    if values is None:
        return None
    if type == pa.bool_():
        values = np.packbits(values.astype(np.uint8), bitorder="little")
    elif type.bit_width == 32:
        values = values.astype(np.int32)
    return pa.Array.from_buffers(type, len(text), [text.buffers()[0], pa.py_buffer(values)], text.null_count, text.offset)


def parse_integers(text):
    return in_place_of(text, parse_each(text, integer), pa.int64())


def parse_booleans(text):
    return in_place_of(text, parse_each(text, boolean), pa.bool_())


def parse_dates(text):
    return in_place_of(text, parse_each(text, date), pa.date32())


def parse_timestamps(text):
    return in_place_of(text, parse_each(text, timestamp), pa.timestamp("us"))


def parse_instants(text):
    return in_place_of(text, parse_each(text, instant), pa.timestamp("us", "UTC"))


def count_digits(text):
    counts = parse_each(text, digit_counts)
    return None if counts is None else (int(counts.max(initial=0)) >> 8, int((counts & 0xFF).max(initial=0)))


cdef inline int integer(Column text, Index at, Index end, int64_t* value) except -1 nogil:
    """Such as -12, but not +12, 012 or -0."""
    cdef bint is_negative = at < end and text.data[at] == c'-'
    cdef uint64_t size = 0
    at += is_negative
    if not 0 < end - at <= 19 or (text.data[at] == c'0' and (is_negative or end - at > 1)):
        return False
    while at < end:
        if not is_digit(text.data[at]):
            return False
        size = 10 * size + (text.data[at] - c'0')
        at += 1
    value[0] = <int64_t>(-size if is_negative else size)
    return size <= <uint64_t>INT64_MAX


cdef inline int digit_counts(Column text, Index at, Index end, int64_t* value) except -1 nogil:
    """Such as -12.50. The value is 256 times the digits that it needs before the point, plus those after it."""
    at += at < end and text.data[at] == c'-'
    cdef Index point = end_of_digits(text, at, end), last = end
    if point == at or end - at > 255 or (text.data[at] == c'0' and point - at > 1):
        return False
    if point < end and (text.data[point] != c'.' or point + 1 == end or end_of_digits(text, point + 1, end) < end):
        return False
    while last > point + 1 and text.data[last - 1] == c'0':
        last -= 1
    value[0] = 256 * (point - at - (text.data[at] == c'0')) + max(last - point - 1, 0)
    return True


cdef inline int boolean(Column text, Index at, Index end, int64_t* value) except -1 nogil:
    """True or false, in any case."""
    cdef uint64_t letters = 0
    if end - at > 5:
        return False
    while at < end:
        letters = (letters << 8) | text.data[at] | 0x20
        at += 1
    value[0] = letters == 0x74727565ULL
    return value[0] or letters == 0x66616C7365ULL


cdef inline int date(Column text, Index at, Index end, int64_t* days) except -1 nogil:
    """Such as 2031-03-04."""
    if end - at != 10 or text.data[at + 4] != c'-' or text.data[at + 7] != c'-':
        return False
    cdef uint32_t year = 100 * two_digits(text, at) + two_digits(text, at + 2)
    cdef uint32_t month = two_digits(text, at + 5), day = two_digits(text, at + 8)
    if not (1 <= year <= 9999 and 1 <= month <= 12 and day >= 1) or (day > 28 and day > days_in(year, month)):
        return False
    # Counting from March puts the leap day last.
    year, month = year - (month < 3), month + 9 if month < 3 else month - 3
    days[0] = <int64_t>(365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day) - 719469
    return True


cdef inline uint32_t days_in(uint32_t year, uint32_t month) noexcept nogil:
    if month == 2:
        return 28 + (year % 4 == 0 and (year % 100 != 0 or year % 400 == 0))
    return 30 if month in (4, 6, 9, 11) else 31


cdef inline int timestamp(Column text, Index at, Index end, int64_t* microseconds) except -1 nogil:
    """A date, alone or with a time such as T09, 09:30, 09:30:00 or 09:30:00.25."""
    cdef Index size = end - at, index
    cdef int hour = 0, minute = 0, second = 0
    cdef int64_t days = 0, nanoseconds = 0
    if not (size in (10, 13, 16, 19) or 21 <= size <= 29) or not date(text, at, at + 10, &days):
        return False
    if size > 10:
        hour = two_digits(text, at + 11) if text.data[at + 10] in (c' ', c'T') else 24
    if size > 13:
        minute = two_digits(text, at + 14) if text.data[at + 13] == c':' else 60
    if size > 16:
        second = two_digits(text, at + 17) if text.data[at + 16] == c':' else 60
    if size > 19:
        if text.data[at + 19] != c'.' or end_of_digits(text, at + 20, end) < end:
            return False
        for index in range(at + 20, at + 29):
            nanoseconds = 10 * nanoseconds + (text.data[index] - c'0' if index < end else 0)
    microseconds[0] = (((days * 24 + hour) * 60 + minute) * 60 + second) * 1_000_000 + nanoseconds // 1000
    return hour < 24 and minute < 60 and second < 60 and nanoseconds % 1000 == 0


cdef inline int instant(Column text, Index at, Index end, int64_t* microseconds) except -1 nogil:
    """A timestamp with minutes, and then Z, +01, +0100 or +01:00."""
    if end - at < 17:
        return False
    if text.data[end - 1] == c'Z':
        return timestamp(text, at, end - 1, microseconds)
    cdef Index sign = end - (6 if text.data[end - 3] == c':' else 5 if is_digit(text.data[end - 3]) else 3)
    cdef Index clock_end = sign - (text.data[sign - 1] == c' ')
    cdef int minutes = two_digits(text, end - 2) if end - sign > 3 else 0
    cdef int64_t offset = 60 * two_digits(text, sign + 1) + minutes
    if clock_end - at < (19 if text.data[at + 10] == c' ' else 16):  # 08:00-12:00 may be a shift.
        return False
    if text.data[sign] not in (c'+', c'-') or not timestamp(text, at, clock_end, microseconds):
        return False
    offset = -offset if text.data[sign] == c'-' else offset
    microseconds[0] -= offset * 60_000_000
    return minutes < 60 and -12 * 60 <= offset <= 14 * 60


cdef inline int two_digits(Column text, Index at) except -1 nogil:
    """If they are not digits, the result is too large for any part of a date or a time."""
    cdef uint8_t tens = text.data[at], ones = text.data[at + 1]
    return 10 * (tens - c'0') + (ones - c'0') if is_digit(tens) and is_digit(ones) else 10_000


cdef inline Index end_of_digits(Column text, Index at, Index end) except -1 nogil:
    while at < end and is_digit(text.data[at]):
        at += 1
    return at
