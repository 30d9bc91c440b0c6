#include "server/http/route.h"

#include <string.h>

static const char placeholder[] = "{id}";

static bool path_matches(const char *pattern, const char *path, char id[MAX_ID_SIZE])
{
    size_t before = strcspn(pattern, "{");
    if (!pattern[before]) {
        id[0] = '\0';
        return strcmp(pattern, path) == 0;
    }
    if (strncmp(pattern, path, before) != 0)
        return false;
    size_t length = strcspn(path + before, "/");
    if (length == 0 || length >= MAX_ID_SIZE ||
        strcmp(strchr(pattern, '}') + 1, path + before + length) != 0)
        return false;
    memcpy(id, path + before, length);
    id[length] = '\0';
    return true;
}

/* Writes `path` with {id} for its third segment, where ids stand, so that it compares fairly. */
static void hide_id(const char *path, char *out, size_t size)
{
    const char *slash = path[0] ? strchr(path + 1, '/') : NULL;
    slash = slash ? strchr(slash + 1, '/') : NULL;
    if (slash && slash[1])
        text_format(out, size, "%.*s/%s%s", (int)(slash - path), path, placeholder,
                    slash + 1 + strcspn(slash + 1, "/"));
    else
        text_format(out, size, "%s", path);
}

static enum error_code refuse(const struct route *routes, const char *method, const char *path,
                              struct route_match *match, struct error *err)
{
    char typed[128];
    hide_id(path, typed, sizeof typed);
    struct nearest nearest = {.typed = typed};
    for (const struct route *route = routes; route->path; route++) {
        nearest_offer(&nearest, route->path);
        size_t used = strlen(match->allowed);
        if (path_matches(route->path, path, match->id))
            text_format(match->allowed + used, sizeof match->allowed - used, "%s%s%s",
                        used ? ", " : "", route->method,
                        strcmp(route->method, "GET") == 0 ? ", HEAD" : "");
    }
    if (match->allowed[0])
        return error_set(err, ERR_METHOD_NOT_ALLOWED, NULL, "%.128s takes %s, not %.16s", path,
                         match->allowed, method);
    return error_set(err, ERR_NOT_FOUND, NULL,
                     "there is no route %.128s; %s /openapi.json lists them all", path,
                     nearest_suggest(&nearest).text);
}

enum error_code route_find(const struct route *routes, const char *method, const char *path,
                           struct route_match *match, struct error *err)
{
    *match = (struct route_match){0};
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    for (const struct route *route = routes; route->path; route++) {
        if (strcmp(route->method, wanted) == 0 && path_matches(route->path, path, match->id)) {
            match->route = route;
            return ERR_NONE;
        }
    }
    return refuse(routes, method, path, match, err);
}
