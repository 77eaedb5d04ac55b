# Cuts CSV just as `formats.csv.records` does, but only where every row is sound and has the same width.


@cython.final
cdef class CsvCutter(Cutter):
    cdef readonly Index most_delimiters_in_a_multiline_cell
    cdef readonly bint may_have_blank_rows
    cdef uint8_t delimiter
    cdef int quote
    cdef bint is_spaced
    cdef Index breaks  # in the row so far

    def __init__(self, Bytes block, Index width, bytes delimiter, bytes quote, bint is_spaced, Index most_rows):
        if len(delimiter) != 1 or len(quote) > 1 or not 0 < width < 1 << 16:
            raise Irregular
        self.take(block, block.shape[0] // 2 + 1)
        self.width, self.delimiter, self.is_spaced = width, delimiter[0], is_spaced
        self.quote = quote[0] if quote else -1
        with nogil:
            while self.used_bytes < self.size and self.rows < most_rows and self.cut_row():
                pass

    cdef inline int cut_row(self) except -1 nogil:
        """Return False if the row goes on in the next block."""
        cdef Index at = self.used_bytes, start, first_cell = self.cell_count, column = 0
        self.breaks = 0
        while True:
            start = at
            if self.text[at] == self.quote:
                at = self.cut_quoted_cell(column, at + 1)
                if at > self.size:
                    self.cell_count = first_cell
                    return False
            else:
                at = self.next_stop(at, self.delimiter)
                if at > start:
                    self.add_cell(column, start, at, STRING)
            if self.text[at] != self.delimiter:
                break
            at += 2 if self.is_spaced and self.text[at + 1] == c' ' else 1
            column += 1

        if self.text[at] != c'\n' and self.text[at] != c'\r':
            raise Irregular
        if self.cell_count > first_cell:
            if column + 1 != self.width:
                raise Irregular
            self.may_have_blank_rows |= self.may_be_blank(first_cell)
            self.rows += 1
        self.lines += self.breaks + (at < self.size)
        self.used_bytes = min(at + self.line_end_size(at), self.size)
        return True

    cdef inline Index cut_quoted_cell(self, Index column, Index at) except -1 nogil:
        """Return the place after its closing quote, or one beyond the block if that lacks it."""
        cdef Index start = at, end = at, stop, size, breaks_before = self.breaks
        while True:
            stop = self.next_stop(at, self.quote)
            if stop >= self.size:
                return self.size + 1
            if self.text[stop] != self.quote:
                size = stop - at + self.line_end_size(stop)
                end, at = move_back(self.text, end, at, size), at + size
                self.breaks += 1
            elif self.text[stop + 1] == self.quote:
                end, at = move_back(self.text, end, at, stop + 1 - at), stop + 2
            else:
                end = move_back(self.text, end, at, stop - at)
                break
        if self.breaks > breaks_before:
            size = self.count_delimiters(start, end)
            self.most_delimiters_in_a_multiline_cell = max(self.most_delimiters_in_a_multiline_cell, size)
        self.add_cell(column, start, end, STRING)
        return stop + 1

    cdef inline Index next_stop(self, Index at, uint8_t wanted) except -1 nogil:
        """Return the place of the next such byte, or of the line's end."""
        cdef uint8_t byte
        while True:
            at = find(self.text, at, wanted, wanted, c'\r' + 1)
            byte = self.text[at]
            if byte == wanted or byte == c'\n' or byte == c'\r':
                return at
            at += 1

    cdef inline Index line_end_size(self, Index at) except -1 nogil:
        return 2 if self.text[at] == c'\r' and self.text[at + 1] == c'\n' else 1

    cdef inline int may_be_blank(self, Index first_cell) except -1 nogil:
        """Whether none of the row's cells starts with a visible ASCII character."""
        cdef Index index
        for index in range(first_cell, self.cell_count):
            if self.cells[index].size and c' ' < self.text[self.cells[index].start] < 0x7F:
                return False
        return True

    cdef inline Index count_delimiters(self, Index start, Index end) except -1 nogil:
        cdef Index at, count = 0
        for at in range(start, end):
            count += self.text[at] == self.delimiter
        return count
