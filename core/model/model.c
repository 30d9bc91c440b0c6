#include "core/model/model.h"

#include "core/features/encoding.h"
#include "core/model/layout.h"

#include <stdlib.h>

static const struct file_format model_format = {"descentd model", 1};

struct model {
    atomic_size_t references;
    struct encoding *encoding;
    struct members members;
};

enum error_code model_create(struct encoding *encoding, const struct members *members,
                             struct model **model, struct error *err)
{
    *model = malloc(sizeof **model);
    if (!*model)
        return error_no_memory(err);
    atomic_init(&(*model)->references, 1);
    (*model)->encoding = encoding_retain(encoding);
    (*model)->members = *members;
    for (size_t k = 0; k < members->count; k++)
        network_retain(members->networks[k]);
    return ERR_NONE;
}

struct model *model_retain(struct model *model)
{
    atomic_fetch_add(&model->references, 1);
    return model;
}

void model_release(struct model *model)
{
    if (!model || atomic_fetch_sub(&model->references, 1) > 1)
        return;
    encoding_release(model->encoding);
    members_clear(&model->members);
    free(model);
}

const struct encoding *model_encoding(const struct model *model)
{
    return model->encoding;
}

const struct members *model_members(const struct model *model)
{
    return &model->members;
}

const struct network *model_network(const struct model *model)
{
    return model->members.networks[0];
}

enum error_code model_save(const struct model *model, struct bytes *out, struct error *err)
{
    bytes_begin_file(out, &model_format);
    encoding_write(model->encoding, out);
    bytes_put_u64(out, model->members.count);
    for (size_t k = 0; k < model->members.count; k++)
        network_write(model->members.networks[k], out);
    return bytes_end_file(out, err);
}

static bool fits(const struct network_shape *shape, const struct encoding *encoding)
{
    return shape->n_dense == encoding->n_dense && shape->n_sparse == encoding->n_sparse &&
           shape->n_outputs == encoding_outputs(encoding) &&
           (shape->loss == LOSS_CROSS_ENTROPY) == (encoding_classes(encoding) > 0);
}

static enum error_code read_members(struct bytes_reader *in, const struct encoding *encoding,
                                    struct members *members, struct error *err)
{
    const uint64_t count = bytes_get_u64(in);
    bool sound = count > 0 && count <= MAX_MEMBERS;
    while (sound && members->count < count) {
        struct network *network;
        if (network_read(in, &network, err))
            return err->code;
        members->networks[members->count++] = network;
        sound =
            fits(&network->shape, encoding) && network_same_layout(network, members->networks[0]);
    }
    return sound
               ? ERR_NONE
               : error_set(err, ERR_DAMAGED, NULL, "the model's network does not fit its encoding");
}

enum error_code model_load(const void *data, size_t size, struct model **model, struct error *err)
{
    struct bytes_reader in;
    struct encoding *encoding;
    struct members members = {0};
    *model = NULL;
    if (bytes_open_file(&in, &model_format, data, size, err) || encoding_read(&in, &encoding, err))
        return err->code;
    enum error_code code = read_members(&in, encoding, &members, err);
    if (!code)
        code = model_create(encoding, &members, model, err);
    members_clear(&members);
    encoding_release(encoding);
    return code;
}
