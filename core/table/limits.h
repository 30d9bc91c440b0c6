/* What a table may hold. docs/datasets.md states these. */
#ifndef DESCENT_TABLE_LIMITS_H
#define DESCENT_TABLE_LIMITS_H

enum {
    MAX_COLUMNS = 65536,
    MAX_NAME_BYTES = 1024,
    MAX_CELL_BYTES = 1 << 20,
    MAX_RECORD_BYTES = 8 << 20,
    /* Distinct texts: of one column that has little else, and of all categories together. */
    MAX_KEYS = 2000000,
    MAX_KEY_BYTES = 128 << 20,
    MAX_SPELLINGS = 10000000,
    MAX_SPELLING_BYTES = 512 << 20,
    MAX_JSON_DEPTH = 64,
    MAX_SPARSE_INDEX = 2147483647,
};

#endif
