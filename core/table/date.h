/* Dates as people write them, with or without a time. Without a zone, a time is taken as UTC. */
#ifndef DESCENT_TABLE_DATE_H
#define DESCENT_TABLE_DATE_H

#include "core/table/span.h"
#include "core/table/table.h"

enum { DATE_ORDERS = DATE_ORDER_YMD + 1 };

/*
 * Unix seconds under each order, NaN where that order gives no date. A spelling that leaves no
 * doubt, such as 2024-03-31 or 31 Mar 2024, has the same value under all, DATE_ORDER_NONE included.
 */
struct date {
    double seconds[DATE_ORDERS];
};

/* `compact` allows 20240331. `text` is trimmed. */
bool date_read(struct span text, bool compact, struct date *date);
/* A spreadsheet's serial day, or Unix seconds or milliseconds, told apart by their size. */
bool date_from_count(double count, struct date *date);

#endif
