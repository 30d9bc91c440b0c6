#include "core/base/notice.h"

#include "core/base/memory.h"
#include "core/base/text.h"

#include <stdlib.h>

void notices_add(struct notices *notices, const char *code, const char *column, const char *format,
                 ...)
{
    if (!array_reserve(&notices->items, &notices->capacity, notices->count + 1,
                       sizeof *notices->items)) {
        notices->failed = true;
        return;
    }
    struct notice *notice = &notices->items[notices->count++];
    *notice = (struct notice){0};
    text_format(notice->code, sizeof notice->code, "%s", code);
    text_format(notice->column, sizeof notice->column, "%s", column ? column : "");
    va_list args;
    va_start(args, format);
    text_vformat(notice->message, sizeof notice->message, format, args);
    va_end(args);
}

void notices_free(struct notices *notices)
{
    free(notices->items);
    *notices = (struct notices){0};
}
