# Writes Arrow columns as the rows of PostgreSQL's binary COPY: a count of fields, then each one's size and bytes.


cpdef enum Layout:
    BITS  # booleans
    FIXED  # numbers of 2, 4 or 8 bytes
    BYTES
    JSONB
    NUMBER_AS_TEXT  # in a standard spelling, such as -1.50, 1e+30 or NaN
    DECIMAL  # Arrow's 128 bits, of which the values need only 64


cdef enum:
    NEGATIVE = 0x4000
    NAN_SIGN = 0xC000
    INFINITY_SIGN = 0xD000
    MINUS_INFINITY_SIGN = 0xF000
    NUMERIC_BYTES = 20  # the most that a numeric takes, beyond the size of its text or of its decimal


@cython.final
cdef class CopyField(Column):
    cdef Layout layout
    cdef int size, scale
    cdef int64_t epoch
    cdef Index most_bytes

    def __init__(self, array, Layout layout, int64_t epoch=0):
        Column.__init__(self, array)
        self.layout, self.epoch = layout, epoch
        self.size = array.type.byte_width if layout == FIXED or layout == DECIMAL else 1
        self.scale = array.type.scale if layout == DECIMAL else 0
        cdef Index each = self.size + (NUMERIC_BYTES if layout == NUMBER_AS_TEXT or layout == DECIMAL else 0)
        self.most_bytes = 4 * len(array) + each * (len(array) - array.null_count)
        if self.offsets.shape[0]:
            self.most_bytes += self.offsets[self.end] - self.offsets[self.first]

    cdef inline Index write(self, Index row, Bytes into, Index at) except -1 nogil:
        cdef Index start, end
        cdef uint64_t number = 0
        row += self.first
        if not self.has_value(row):
            return write_big_endian(into, at, <uint64_t>-1, 4)
        if self.layout == FIXED:
            read_number(self.data, row * self.size, self.size, &number)
            return write_big_endian(into, write_big_endian(into, at, self.size, 4), number - self.epoch, self.size)
        if self.layout == BITS:
            return write_big_endian(into, at, 0x100 | bit_at(self.data, row), 5)
        if self.layout == DECIMAL:
            read_word(self.data, row * 16, &number)
            end = self.write_decimal(<int64_t>number, into, at + 4)
        elif self.layout == NUMBER_AS_TEXT:
            end = self.write_number(self.offsets[row], self.offsets[row + 1], into, at + 4)
        else:
            start, end = self.offsets[row], self.offsets[row + 1]
            if self.layout == JSONB:  # Its text follows a version number.
                at = write_big_endian(into, at, ((end - start + 1) << 8) | 1, 5)
            else:
                at = write_big_endian(into, at, end - start, 4)
            return append(into, at, self.data, start, end - start)
        # The size goes in last, and the four bytes after it are written again as they are.
        read_word(into, at + 4, &number)
        write_big_endian(into, at, ((end - at - 4) << 32) | (reversed_bytes(number) >> 32), 8)
        return end

    cdef inline Index write_number(self, Index start, Index end, Bytes into, Index at) except -1 nogil:
        cdef bint is_negative = self.data[start] == c'-'
        cdef uint8_t first = self.data[start + is_negative] | 0x20
        if first == c'n' or first == c'i':
            sign = NAN_SIGN if first == c'n' else MINUS_INFINITY_SIGN if is_negative else INFINITY_SIGN
            return write_numeric_head(into, at, 0, 0, sign)
        start += is_negative
        cdef Index point = end_of_digits(self, start, end), last = point, index
        if point < end and self.data[point] == c'.':
            last = end_of_digits(self, point + 1, end)
        cdef int decimals = max(last - point - 1, 0), exponent = self.power(last, end) - decimals
        cdef int digits = point - start + decimals + (exponent & 3), group = 0
        at = write_numeric_head(into, at, (digits + 3) // 4, exponent, NEGATIVE * is_negative)
        for index in range(start, last + (exponent & 3)):
            if index != point or point == last:
                group, digits = 10 * group + (self.data[index] - c'0' if index < last else 0), digits - 1
                if digits % 4 == 0:
                    at, group = write_big_endian(into, at, group, 2), 0
        return at

    cdef inline int power(self, Index at, Index end) except? 1_000_000 nogil:
        """Read an exponent such as e-7, which may be absent."""
        cdef int size = 0, sign = 1
        while at < end:
            if is_digit(self.data[at]):
                size = min(10 * size + (self.data[at] - c'0'), 100_000)
            elif self.data[at] == c'-':
                sign = -1
            at += 1
        return sign * size

    cdef inline Index write_decimal(self, int64_t number, Bytes into, Index at) except -1 nogil:
        cdef uint64_t rest = -<uint64_t>number if number < 0 else <uint64_t>number
        cdef int zeros = -self.scale & 3, count = 1
        cdef uint64_t shift = 1000 if zeros == 3 else 100 if zeros == 2 else 10 if zeros else 1
        cdef uint64_t[6] groups
        groups[0], rest = rest % (10_000 // shift) * shift, rest // (10_000 // shift)
        while rest:  # 64 bits have at most 20 digits, which are five more groups.
            groups[count], rest = rest % 10_000, rest // 10_000
            count += 1
        at = write_numeric_head(into, at, count, -self.scale, NEGATIVE * (number < 0))
        while count:
            count -= 1
            at = write_big_endian(into, at, groups[count], 2)
        return at


cdef inline Index write_numeric_head(Bytes into, Index at, int groups, int exponent, int sign) except -1 nogil:
    """A numeric has groups of four digits, with the point between two. PostgreSQL trims zeros at either end."""
    at = write_big_endian(into, at, groups, 2)
    at = write_big_endian(into, at, groups - 1 + (exponent >> 2) if groups else 0, 2)
    at = write_big_endian(into, at, sign, 2)
    return write_big_endian(into, at, max(-exponent, 0), 2)


def copy_rows(list fields not None, Index rows):
    cdef CopyField field
    cdef Index row, index, at = 0, count = len(fields), most_bytes = 2 * rows + PADDING
    # The loop cannot go through a list without the GIL. The list keeps the fields alive meanwhile.
    cdef size_t[::1] addresses = np.empty(count, np.uintp)
    for index, field in enumerate(fields):
        addresses[index] = <size_t><void*>field
        most_bytes += field.most_bytes
    encoded = np.empty(most_bytes, np.uint8)
    cdef Bytes into = encoded
    with nogil:
        for row in range(rows):
            at = write_big_endian(into, at, count, 2)
            for index in range(count):
                at = (<CopyField><void*>addresses[index]).write(row, into, at)
    return encoded[:at].data
