# Cuts JSON Lines just as `formats.json.scanner` reads it, but only where each line is one sound object.
# A string is unescaped, a number stays as written, and a nested value is written as `values.to_json` would write it.

cdef enum:
    KEY_SLOTS = 16384  # in each of the tables that find a key by its hash
    MOST_NESTED_KEYS = 2000  # in an object and those around it

cdef Bytes ESCAPE_LETTERS = b'"\\bfnrt/', ESCAPED_BYTES = b'"\\\b\f\n\r\t/', HEX_DIGITS = b"0123456789abcdef"


cdef packed struct Span:
    int32_t start, size
    int32_t had_escapes


cdef object SPAN = np.dtype([("start", "i4"), ("size", "i4"), ("had_escapes", "i4")])


@cython.final
cdef class JsonCutter(Cutter):
    cdef Index at, written  # where the next byte is read, and where the cell's next byte goes
    cdef Index most_columns, most_depth
    cdef int32_t[::1] slots  # each is a column's number plus one, or zero
    cdef int32_t[::1] nested_starts  # by slot, where the last nested key with that hash starts
    cdef Span[::1] keys, nested_keys  # The first are by column.
    cdef int32_t[::1] last_rows  # by column, the last row that had its key, counted from one
    cdef int32_t[::1] followers  # by column plus one, which column plus one came after it last time

    def __init__(self, Bytes block, Index most_columns, Index most_depth, Index most_cells):
        self.take(block, block.shape[0] // 5 + 1)
        self.most_columns, self.most_depth = min(most_columns, KEY_SLOTS // 2), most_depth
        self.slots, self.nested_starts = np.zeros((2, KEY_SLOTS), np.int32)
        self.keys, self.nested_keys = np.empty(self.most_columns, SPAN), np.empty(MOST_NESTED_KEYS, SPAN)
        self.last_rows, self.followers = np.zeros((2, self.most_columns + 1), np.int32)
        with nogil:
            while self.at < self.size and self.rows * self.width < most_cells:
                if self.peek() != c'\n':
                    self.cut_row()
                self.expect(c'\n')
                self.lines += 1
        self.used_bytes = min(self.at, self.size)

    def headers(self):
        cdef Index column
        text = np.asarray(self.text)
        return [
            str(text[self.keys[column].start : self.keys[column].start + self.keys[column].size], "utf-8")
            for column in range(self.width)
        ]

    cdef inline int cut_row(self) except -1 nogil:
        cdef Index start, column = -1
        cdef int first, kind
        self.expect(c'{')
        cdef bint has_more = self.peek() != c'}'
        while has_more:
            self.expect(c'"')
            column = self.key_after(column)
            if self.last_rows[column] > self.rows:
                raise Irregular  # The row has this key twice.
            self.last_rows[column] = self.rows + 1
            self.expect(c':')
            first = self.peek()
            start = self.written = self.at = self.at + (first == c'"')
            if first == c'"':
                self.string(False)
                kind = STRING
            elif first == c'{' or first == c'[':
                self.nested(0, 0)
                kind = NESTED
            else:
                kind = self.literal()
            if kind:
                self.add_cell(column, start, self.written, <CellKind>kind)
            has_more = self.peek() == c','
            self.at += has_more
        self.expect(c'}')
        self.rows += 1
        return 0

    cdef inline Index key_after(self, Index previous) except -1 nogil:
        """Read a key, and return its column. Most are the one that came there last time, which is quick to see."""
        cdef Index start = self.at, column = self.followers[previous + 1] - 1
        cdef Span key
        if column >= 0:
            key = self.keys[column]
            if not key.had_escapes and start + key.size < self.size and are_equal(self.text, key.start, start, key.size + 1):
                self.at += key.size + 1
                return column
        self.written = start
        self.string(False)
        column = self.column_of_key(start, self.written - start)
        self.followers[previous + 1] = column + 1
        return column

    cdef inline Index column_of_key(self, Index start, Index size) except -1 nogil:
        cdef Index column, slot = self.slot_of(start, size)
        while self.slots[slot]:
            column = self.slots[slot] - 1
            if self.keys[column].size == size and are_equal(self.text, self.keys[column].start, start, size):
                return column
            slot = (slot + 1) % KEY_SLOTS
        if self.width == self.most_columns:
            raise Irregular
        self.keys[self.width] = Span(start, size, start + size + 1 < self.at)
        self.width += 1
        self.slots[slot] = self.width
        return self.width - 1

    cdef inline Index slot_of(self, Index start, Index size) except -1 nogil:
        cdef uint64_t word, hash = size
        cdef Index done = 0
        while done < size:
            read_word(self.text, start + done, &word)
            hash = (hash ^ (hash >> 29) ^ (word << (8 * max(done + 8 - size, 0)))) * 0x9E3779B97F4A7C15ULL
            done += 8
        return (hash >> 50) % KEY_SLOTS

    cdef int nested(self, Index depth, Index first_key) except -1 nogil:
        """Copy a value without its spaces. `first_key` counts the keys of the objects around it."""
        cdef uint8_t opening = self.peek(), closing = opening + 2  # ] and } are each two after [ and {.
        cdef Index next_key = first_key
        if opening == c'"':
            return self.quoted_string()
        if opening != c'{' and opening != c'[':
            if self.literal() == NOT_FINITE:
                raise Irregular
            return 0
        if depth == self.most_depth:
            raise Irregular
        self.copy(opening)
        cdef bint has_more = self.peek() != closing
        while has_more:
            if opening == c'{':
                self.nested_key(first_key, next_key)
                next_key += 1
            self.nested(depth + 1, next_key)
            has_more = self.peek() == c','
            if has_more:
                self.copy(c',')
        return self.copy(closing)

    cdef inline int nested_key(self, Index first_key, Index own) except -1 nogil:
        cdef Index start = self.written, other
        self.quoted_string()
        cdef Index size = self.written - start, slot = self.slot_of(start, size)
        # Only if this object, or one inside it, has had a key with that hash can this one be a repeat.
        cdef bint may_repeat = own > first_key and self.nested_starts[slot] >= self.nested_keys[first_key].start
        self.nested_starts[slot] = start
        for other in range(first_key, own if may_repeat else 0):
            if self.nested_keys[other].size == size and are_equal(self.text, self.nested_keys[other].start, start, size):
                raise Irregular
        if own == MOST_NESTED_KEYS:
            raise Irregular
        self.nested_keys[own] = Span(start, size, False)
        return self.copy(c':')

    cdef inline int quoted_string(self) except -1 nogil:
        self.copy(c'"')
        self.string(True)
        return self.write(c'"')

    cdef inline int string(self, bint stays_json) except -1 nogil:
        """Copy what lies before the closing quote, and pass over that."""
        cdef Index stop
        while True:
            stop = find(self.text, self.at, c'"', c'\\', c' ')
            self.written, self.at = move_back(self.text, self.written, self.at, stop - self.at), stop + 1
            if self.text[stop] == c'"':
                return 0
            if self.text[stop] != c'\\':
                raise Irregular
            self.write_character(self.unescaped(), stays_json)

    cdef int unescaped(self) except -1 nogil:
        """Read what follows a backslash, and return the character that it stands for."""
        cdef uint8_t letter = self.text[self.at]
        cdef Index index
        cdef int code, low
        self.at += 1
        if letter != c'u':
            for index in range(ESCAPE_LETTERS.shape[0]):
                if letter == ESCAPE_LETTERS[index]:
                    return ESCAPED_BYTES[index]
            raise Irregular
        code = self.four_hex_digits()
        if not 0xD800 <= code < 0xE000:
            return code
        if code < 0xDC00 and self.skip(b"\\u"):
            low = self.four_hex_digits()
            if 0xDC00 <= low < 0xE000:
                return 0x10000 + ((code - 0xD800) << 10) + low - 0xDC00
        raise Irregular  # half of a surrogate pair

    cdef inline int four_hex_digits(self) except -1 nogil:
        cdef int number = 0
        cdef uint8_t byte
        for _ in range(4):
            byte = self.text[self.at]
            if not is_digit(byte) and not c'a' <= byte | 0x20 <= c'f':
                raise Irregular
            number = 16 * number + (byte & 0xF) + (0 if is_digit(byte) else 9)
            self.at += 1
        return number

    cdef int write_character(self, int code, bint stays_json) except -1 nogil:
        cdef Index index
        if stays_json and (code < c' ' or code == c'"' or code == c'\\'):
            self.write(c'\\')
            for index in range(ESCAPED_BYTES.shape[0]):
                if code == ESCAPED_BYTES[index]:
                    return self.write(ESCAPE_LETTERS[index])
            self.write(c'u')
            for index in range(12, -1, -4):
                self.write(HEX_DIGITS[(code >> index) & 0xF])
            return 0
        if code < 0x80:
            return self.write(code)
        cdef int more = 1 if code < 0x800 else 2 if code < 0x10000 else 3  # bytes of UTF-8, after the first
        self.write((0xFF80 >> more) | (code >> (6 * more)))
        for index in range(more - 1, -1, -1):
            self.write(0x80 | ((code >> (6 * index)) & 0x3F))
        return 0

    cdef inline int literal(self) except -1 nogil:
        """Copy a value that is neither a string nor nested, and return its kind, or 0 for a null."""
        cdef Index start = self.at
        cdef int kind
        if is_digit(self.text[start + (self.text[start] == c'-')]):
            self.skip(b"-")
            if not self.skip(b"0"):
                self.digits()
            if self.skip(b"."):
                self.digits()
            if self.skip(b"e") or self.skip(b"E"):
                self.at += self.text[self.at] == c'+' or self.text[self.at] == c'-'
                self.digits()
            kind = NUMBER
        elif self.skip(b"null"):
            kind = 0
        elif self.skip(b"true") or self.skip(b"false"):
            kind = BOOLEAN
        elif self.skip(b"NaN") or self.skip(b"Infinity") or self.skip(b"-Infinity"):
            kind = NOT_FINITE
        else:
            raise Irregular
        self.written = move_back(self.text, self.written, start, self.at - start)
        return kind

    cdef inline int digits(self) except -1 nogil:
        cdef Index end = self.at
        while is_digit(self.text[end]):
            end += 1
        if end == self.at:
            raise Irregular
        self.at = end
        return 0

    cdef inline int skip(self, const char* word) except -1 nogil:
        """Pass over the word, if it comes next."""
        cdef Index size = 0
        while word[size]:
            if self.text[self.at + size] != word[size]:
                return False
            size += 1
        self.at += size
        return True

    cdef inline int peek(self) except -1 nogil:
        """Pass over spaces, and return the next byte."""
        cdef uint8_t byte = self.text[self.at]
        while byte <= c' ' and (byte == c' ' or byte == c'\t' or byte == c'\r'):
            self.at += 1
            byte = self.text[self.at]
        return byte

    cdef inline int expect(self, uint8_t byte) except -1 nogil:
        if self.peek() != byte:
            raise Irregular
        self.at += 1
        return 0

    cdef inline int copy(self, uint8_t byte) except -1 nogil:
        self.expect(byte)
        return self.write(byte)

    cdef inline int write(self, uint8_t byte) except -1 nogil:
        self.text[self.written] = byte
        self.written += 1
        return 0
