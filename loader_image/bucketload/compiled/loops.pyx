# cython: language_level=3, boundscheck=True, wraparound=False, initializedcheck=False, cdivision=True
# cython: auto_pickle=False, show_performance_hints=False
"""The one extension module, whose parts are the files below. `loops.pyi` says what Python can call.

Every index is checked, so a mistake here is an IndexError. Each loop over rows runs without the GIL.
"""

cimport cython
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove

import numpy as np
import pyarrow as pa

include "memory.pxi"
include "cutting.pxi"
include "csv.pxi"
include "json.pxi"
include "values.pxi"
include "copy.pxi"
