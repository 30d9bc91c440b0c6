#include "core/base/codec.h"

#include "core/base/text.h"

#include <stdlib.h>
#include <string.h>

void code_bytes(struct codec *codec, void *data, size_t size)
{
    if (codec->out)
        bytes_put(codec->out, data, size);
    else if (size)
        bytes_get(&codec->in, data, size);
}

void code_text(struct codec *codec, char *text, size_t size)
{
    if (codec->out)
        bytes_put_string(codec->out, text);
    else
        text_format(text, size, "%s", bytes_get_string(&codec->in));
}

bool code_room(struct codec *codec, void *array_address, size_t count, size_t size)
{
    if (codec->out)
        return true;
    /* Each item takes at least a byte, which bounds what a damaged count can allocate. */
    codec->in.failed |= count > codec->in.left;
    void *array = NULL;
    if (count && !codec->in.failed && !(array = calloc(count, size)))
        codec->in.failed = codec->no_memory = true;
    memcpy(array_address, &array, sizeof array);
    /* cppcheck-suppress memleak ; memcpy has handed it to the caller */
    return !codec->in.failed;
}
