/* A model: one network or several, with the encoding that feeds them. Immutable and counted. */
#ifndef DESCENT_MODEL_MODEL_H
#define DESCENT_MODEL_MODEL_H

#include "core/features/features.h"
#include "core/model/network.h"

struct model;

/* Retains `encoding` and the members. */
enum error_code model_create(struct encoding *encoding, const struct members *members,
                             struct model **model, struct error *err);
struct model *model_retain(struct model *model);
/* `model` may be NULL. */
void model_release(struct model *model);

const struct encoding *model_encoding(const struct model *model);
const struct members *model_members(const struct model *model);
/* The first member, whose shape is that of them all. */
const struct network *model_network(const struct model *model);

/* A whole file, with its version and checksum. */
enum error_code model_save(const struct model *model, struct bytes *out, struct error *err);
enum error_code model_load(const void *data, size_t size, struct model **model, struct error *err);

#endif
