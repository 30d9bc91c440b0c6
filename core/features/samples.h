/* Rows as a network takes them: the seam between features and arithmetic. */
#ifndef DESCENT_FEATURES_SAMPLES_H
#define DESCENT_FEATURES_SAMPLES_H

#include <stddef.h>
#include <stdint.h>

/*
 * A row's inputs are `n_dense` values followed by `n_sparse` that are mostly zero, of which only
 * those set are kept. Every value is finite. The arrays come from array_alloc, because the kernels
 * read whole vectors past their ends.
 */
struct samples {
    size_t rows; /* below 2^32 */
    size_t n_dense, n_sparse;
    float *dense;           /* [rows][n_dense]; never NULL */
    size_t *sparse_start;   /* [rows + 1] offsets of each row's entries; NULL if n_sparse is 0 */
    uint32_t *sparse_index; /* each below n_sparse */
    float *sparse_value;    /* NULL if every entry is 1 */
    float *target;          /* [rows] a scaled number or a class index; NULL when predicting */
    float *weight;          /* [rows] row weight times class weight; NULL if all are 1 */
};

void samples_free(struct samples *samples);

/*
 * The row that is number `pick` in a sample of `size` out of `rows`. One comes from each of as many
 * equal stretches, so that neither sorted nor periodic rows mislead. The pick after the last is
 * past the rows.
 */
size_t sample_place(size_t pick, size_t size, size_t rows);

#endif
