/* The dashboard's files, which server/dashboard/dashboard.mk lists for the assembler. */
#include "server/routes/handlers.h"

#include <string.h>

/* Each file is its name, its size and its bytes. An empty name ends them. */
__asm__(".pushsection .rodata\n"
        ".macro embed name, path\n"
        ".asciz \"\\name\"\n"
        ".4byte 2f - 1f\n"
        "1: .incbin \"\\path\"\n"
        "2:\n"
        ".endm\n"
        "dashboard_files:\n"
        ".include \"dashboard_files.s\"\n"
        ".byte 0\n"
        ".popsection\n");
extern const char dashboard_files[] __attribute__((visibility("hidden")));

/* Only its own files run or style it, and no string can become markup. */
static const char policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

static const struct {
    const char *extension, *type;
} types[] = {
    {".html", "text/html; charset=utf-8"},     {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"}, {".svg", "image/svg+xml"},
    {".csv", "text/csv; charset=utf-8"},
};

static const char *type_of(const char *name)
{
    for (size_t i = 0; i < COUNT(types); i++)
        if (strcmp(strrchr(name, '.'), types[i].extension) == 0)
            return types[i].type;
    return "application/octet-stream";
}

enum error_code dashboard_get(struct request *request, struct error *err)
{
    const char *wanted = request->id[0] ? request->id : "index.html";
    for (const char *name = dashboard_files; *name;) {
        uint32_t size;
        const char *content = name + strlen(name) + 1 + sizeof size;
        memcpy(&size, content - sizeof size, sizeof size);
        if (strcmp(name, wanted) == 0) {
            struct bytes body = {0};
            bytes_put(&body, content, size);
            reply_header(request, "Content-Security-Policy", policy);
            reply_header(request, "Cache-Control", "no-cache");
            reply_bytes(request, 200, type_of(name), &body);
            return ERR_NONE;
        }
        name = content + size;
    }
    return error_set(err, ERR_NOT_FOUND, NULL, "the dashboard has no file \"%s\"; it is at /",
                     wanted);
}
