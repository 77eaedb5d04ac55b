# Reading and copying several bytes at once. Every pointer into a buffer comes from `address`, which checks both ends.

cdef extern from *:
    """
    #if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
    #error "bucketload needs a little-endian processor"
    #endif
    typedef unsigned char Sixteen __attribute__((vector_size(16)));
    typedef unsigned long long Halves __attribute__((vector_size(16)));

    /* How many of sixteen bytes come before the first that is one of the two, or is below the third. */
    static CYTHON_INLINE int count_before(const void* at, unsigned char one, unsigned char other, unsigned char below) {
        Sixteen bytes;
        memcpy(&bytes, at, 16);
        Halves found = (Halves)((bytes == one) | (bytes == other) | (bytes < below));
        unsigned long long half = found[0] ? found[0] : found[1];
        return half ? (found[0] ? 0 : 8) + __builtin_ctzll(half) / 8 : 16;
    }
    """
    int count_before(const void* at, uint8_t one, uint8_t other, uint8_t below) nogil
    uint64_t reversed_bytes "__builtin_bswap64"(uint64_t) nogil

ctypedef Py_ssize_t Index
ctypedef const uint8_t[::1] Bytes

cdef enum:
    PADDING = 32  # Buffers end in this much spare room, since it is quicker to copy a fixed size than an exact one.


cdef inline uint8_t* address(Bytes data, Index start, Index size) except NULL nogil:
    cdef const uint8_t* last = &data[start + size - 1]
    return <uint8_t*>&data[start] if last else NULL


cdef inline int read_word(Bytes data, Index at, uint64_t* word) except -1 nogil:
    """Read eight bytes, the first of them into the lowest bits."""
    memcpy(word, address(data, at, 8), 8)
    return 0


cdef inline int read_number(Bytes data, Index at, int size, uint64_t* number) except -1 nogil:
    """Read 2, 4 or 8 bytes into its lowest bits."""
    if size == 8:
        return read_word(data, at, number)
    if size == 4:
        memcpy(number, address(data, at, 4), 4)
    else:
        memcpy(number, address(data, at, 2), 2)
    return 0


cdef inline Index write_big_endian(Bytes into, Index at, uint64_t number, int size) except -1 nogil:
    """Return where it ends. It may write into the padding after that."""
    number = reversed_bytes(number << (64 - 8 * size))
    memcpy(address(into, at, 8), &number, 8)
    return at + size


cdef inline Index append(Bytes into, Index at, Bytes data, Index start, Index size) except -1 nogil:
    """Copy between two buffers, and return where the copy ends. It may write into the padding after that."""
    if size <= PADDING and start + PADDING <= data.shape[0]:
        memcpy(address(into, at, PADDING), address(data, start, PADDING), PADDING)
    elif size > 0:
        memcpy(address(into, at, size), address(data, start, size), size)
    return at + size


cdef inline Index move_back(Bytes data, Index to, Index start, Index size) except -1 nogil:
    """Close a gap within a buffer, and return where the moved bytes end."""
    if to != start and size > 0:
        memmove(address(data, to, size), address(data, start, size), size)
    return to + size


cdef inline int are_equal(Bytes data, Index first, Index second, Index size) except -1 nogil:
    cdef uint64_t one, other
    while size > 0:
        read_word(data, first, &one)
        read_word(data, second, &other)
        if (one ^ other) << (8 * max(8 - size, 0)):
            return False
        first, second, size = first + 8, second + 8, size - 8
    return True


cdef inline Index find(Bytes data, Index at, uint8_t one, uint8_t other, uint8_t below) except -1 nogil:
    """Return the place of the next byte that is one of the two, or is below the third. There must be one."""
    cdef int count = 16
    while count == 16:
        count = count_before(address(data, at, 16), one, other, below)
        at += count
    return at


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return c'0' <= byte <= c'9'


cdef view_of(buffer, dtype):
    """View one of an Arrow array's buffers, which it may lack."""
    buffer = b"" if buffer is None else buffer
    return np.frombuffer(buffer, dtype, len(buffer) // np.dtype(dtype).itemsize)


cdef inline int bit_at(Bytes bits, Index index) except -1 nogil:
    return (bits[index >> 3] >> (index & 7)) & 1
