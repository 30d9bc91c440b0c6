#include "core/model/model.h"

#include "core/features/encoding.h"

#include <stdlib.h>

static const struct file_format model_format = {"descentd model", 1};

struct model {
    atomic_size_t references;
    struct encoding *encoding;
    struct network *network;
};

enum error_code model_create(struct encoding *encoding, struct network *network,
                             struct model **model, struct error *err)
{
    *model = malloc(sizeof **model);
    if (!*model) {
        network_free(network);
        return error_no_memory(err);
    }
    atomic_init(&(*model)->references, 1);
    (*model)->encoding = encoding_retain(encoding);
    (*model)->network = network;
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
    network_free(model->network);
    free(model);
}

const struct encoding *model_encoding(const struct model *model)
{
    return model->encoding;
}

const struct network *model_network(const struct model *model)
{
    return model->network;
}

enum error_code model_save(const struct model *model, struct bytes *out, struct error *err)
{
    bytes_begin_file(out, &model_format);
    encoding_write(model->encoding, out);
    network_write(model->network, out);
    return bytes_end_file(out, err);
}

static bool fits(const struct network_shape *shape, const struct encoding *encoding)
{
    return shape->n_dense == encoding->n_dense && shape->n_sparse == encoding->n_sparse &&
           shape->n_outputs == encoding_outputs(encoding);
}

enum error_code model_load(const void *data, size_t size, struct model **model, struct error *err)
{
    struct bytes_reader in;
    struct encoding *encoding;
    struct network *network;
    *model = NULL;
    if (bytes_open_file(&in, &model_format, data, size, err) || encoding_read(&in, &encoding, err))
        return err->code;
    enum error_code code = network_read(&in, &network, err);
    if (!code && !fits(network_shape(network), encoding)) {
        network_free(network);
        code = error_set(err, ERR_DAMAGED, NULL, "the model's network does not fit its encoding");
    }
    if (!code)
        code = model_create(encoding, network, model, err);
    encoding_release(encoding);
    return code;
}
