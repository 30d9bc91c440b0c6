#include "core/base/error.h"

#include "core/base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

enum error_code error_set(struct error *err, enum error_code code, const char *field,
                          const char *format, ...)
{
    /* Built aside, because the arguments may point into `err`. */
    struct error built = {.code = code};
    va_list args;
    va_start(args, format);
    text_vformat(built.message, sizeof built.message, format, args);
    va_end(args);
    text_format(built.field, sizeof built.field, "%s", field ? field : "");
    *err = built;
    return code;
}

enum error_code error_locate(struct error *err, uint64_t line, const char *column)
{
    err->line = line;
    text_format(err->column, sizeof err->column, "%s", column ? column : "");
    return err->code;
}

enum error_code error_system(struct error *err, int number, const char *doing)
{
    if (number == ENOMEM)
        return error_no_memory(err);
    if (number == ENOSPC || number == EDQUOT || number == EFBIG)
        return error_set(err, ERR_DISK_FULL, NULL, "the disk filled up while %s; free some space",
                         doing);
    char reason[128];
    return error_set(err, ERR_IO, NULL, "%s failed: %s", doing,
                     strerror_r(number, reason, sizeof reason));
}

const char *error_code_name(enum error_code code)
{
#define ERROR_NAME(code, name) [code] = (name),
    static const char *const names[ERR_COUNT] = {[ERR_NONE] = "none", ERROR_CODES(ERROR_NAME)};
#undef ERROR_NAME
    return names[code];
}
