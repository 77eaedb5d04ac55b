# What the CSV and JSON cutters share: they note where each cell lies, and the cells are then gathered into columns.


class Irregular(Exception):
    """The block has something that only an exact parser can read, or can explain."""


cpdef enum CellKind:  # Each is a bit, so that a column's kinds fit in one byte. A null has none.
    STRING = 1
    NUMBER = 2
    BOOLEAN = 4
    NESTED = 8
    NOT_FINITE = 16


cdef packed struct Cell:
    int32_t row, start, size
    uint16_t column, kind


cdef object CELL = np.dtype([("row", "i4"), ("start", "i4"), ("size", "i4"), ("column", "u2"), ("kind", "u2")])


cdef class Cutter:
    """Cuts one block of whole lines, on its own copy. Unescaping only ever shortens a cell, so it is done in place."""

    cdef uint8_t[::1] text
    cdef Cell[::1] cells
    cdef Index size, cell_count
    cdef readonly Index rows, lines, width, used_bytes

    cdef take(self, Bytes block, Index most_cells):
        self.size = block.shape[0]
        if self.size >= 1 << 30:
            raise Irregular
        text = np.empty(self.size + PADDING, np.uint8)
        text[self.size :] = c'\n'  # Every search stops at a line's end, so none runs past the block's.
        self.text, self.cells = text, np.empty(most_cells, CELL)
        with nogil:
            append(self.text, 0, block, 0, self.size)
        check_utf8(text)

    @cython.final
    cdef inline int add_cell(self, Index column, Index start, Index end, CellKind kind) except -1 nogil:
        self.cells[self.cell_count] = Cell(self.rows, start, end - start, column, kind)
        self.cell_count += 1
        return 0

    def columns(self):
        """Return a string array for each column, and the kind of each cell, by column and row."""
        all_offsets = np.zeros((self.width, self.rows + 1), np.int32)
        all_kinds = np.zeros((self.width, self.rows), np.uint8)
        all_data = np.empty(self.size + self.width * PADDING, np.uint8)
        cdef int32_t[:, ::1] offsets = all_offsets
        cdef uint8_t[:, ::1] kinds = all_kinds
        cdef int32_t[::1] starts = np.zeros(self.width + 1, np.int32), counts = np.zeros(self.width, np.int32)
        cdef Bytes data = all_data, text = self.text
        cdef Cell[::1] cells = self.cells
        cdef Cell cell
        cdef Index index, column, row, total
        with nogil:
            for index in range(self.cell_count):
                cell = cells[index]
                offsets[cell.column, cell.row + 1] = cell.size
                kinds[cell.column, cell.row] = cell.kind
                counts[cell.column] += 1
            for column in range(self.width):
                total = 0
                for row in range(1, self.rows + 1):
                    total += offsets[column, row]
                    offsets[column, row] = total
                starts[column + 1] = starts[column] + total + PADDING
            for index in range(self.cell_count):
                cell = cells[index]
                append(data, starts[cell.column] + offsets[cell.column, cell.row], text, cell.start, cell.size)
        validity = np.packbits(all_kinds, axis=1, bitorder="little")
        arrays = [
            pa.StringArray.from_buffers(
                self.rows,
                pa.py_buffer(all_offsets[column]),
                pa.py_buffer(all_data[starts[column] : starts[column + 1]]),
                pa.py_buffer(validity[column]) if counts[column] < self.rows else None,
                self.rows - counts[column],
            )
            for column in range(self.width)
        ]
        return arrays, all_kinds


cdef check_utf8(text):
    bounds = np.array([0, len(text)], np.int32)
    try:
        pa.StringArray.from_buffers(1, pa.py_buffer(bounds), pa.py_buffer(text)).validate(full=True)
    except pa.ArrowInvalid:
        raise Irregular from None
