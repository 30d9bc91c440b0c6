/* The service's answers as replies. */
#include "server/routes/handlers.h"

void reply_answer(struct request *request, unsigned status, const struct answer *answer)
{
    bytes_put(answer->json, "\n", 1);
    reply_bytes(request, status, JSON_CONTENT_TYPE, answer->json);
}

void reply_location(struct request *request, const char *collection, const char *id)
{
    char path[32 + MAX_ID_SIZE];
    text_format(path, sizeof path, "/v1/%s/%s", collection, id);
    reply_header(request, "Location", path);
}

enum error_code answer_ok(struct request *request, const struct answer *answer, struct error *err)
{
    (void)err;
    reply_answer(request, 200, answer);
    return ERR_NONE;
}

enum error_code answer_no_content(struct request *request, const struct answer *answer,
                                  struct error *err)
{
    (void)answer, (void)err;
    reply_empty(request, 204);
    return ERR_NONE;
}
