#include "core/features/explain.h"

#include "core/base/memory.h"

#include <math.h>
#include <stdlib.h>

enum { CELL_BUDGET = 1 << 21, MIN_TERMS = 4 };

/* Shares of the variance. One column may leave a little; a sum must be exact but for rounding. */
static const double left_by_one = 1e-4;
static const double left_by_sum = 1e-6;
static const double negligible = 1e-9;

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* To mean 0 and length 1, or to zeros. */
static void normalise(double *column, size_t rows)
{
    double mean = 0;
    for (size_t i = 0; i < rows; i++)
        mean += column[i];
    for (size_t i = 0; i < rows; i++)
        column[i] -= mean / (double)rows;
    double length = sqrt(dot(column, column, rows));
    double factor = length > 1e-9 * fabs(mean / (double)rows) ? 1 / length : 0;
    for (size_t i = 0; i < rows; i++)
        column[i] *= factor;
}

/* The column that would take the most out of the last one; n_columns if none would. */
static size_t best_column(const double *columns, size_t n_columns, size_t rows)
{
    size_t best = n_columns;
    double most = 0;
    for (size_t j = 0; j < n_columns; j++) {
        const double *column = columns + j * rows;
        double length = dot(column, column, rows);
        double along = dot(column, columns + n_columns * rows, rows);
        if (length > negligible && along * along / length > most) {
            most = along * along / length;
            best = j;
        }
    }
    return best;
}

/* Takes column `chosen` out of all the others, notes how much of it each held, and clears it. */
static void project_out(double *columns, size_t n_columns, size_t rows, size_t chosen,
                        double *shares)
{
    double *axis = columns + chosen * rows;
    double length = dot(axis, axis, rows);
    for (size_t j = 0; j <= n_columns; j++) {
        double *column = columns + j * rows;
        shares[j] = j == chosen ? 0 : dot(column, axis, rows) / length;
        for (size_t i = 0; i < rows; i++)
            column[i] -= shares[j] * axis[i];
    }
    for (size_t i = 0; i < rows; i++)
        axis[i] = 0;
}

/* Back-substitutes, and drops the columns that were chosen on the way but play no part. */
static void keep_terms(const double *shares, size_t n_columns, struct explanation *found)
{
    double weights[MAX_TERMS] = {0};
    for (size_t k = found->count; k-- > 0;) {
        const double *row = shares + k * (n_columns + 1);
        weights[k] = row[n_columns];
        for (size_t later = k + 1; later < found->count; later++)
            weights[k] -= row[found->columns[later]] * weights[later];
    }
    size_t kept = 0;
    for (size_t k = 0; k < found->count; k++)
        if (weights[k] * weights[k] > left_by_sum)
            found->columns[kept++] = found->columns[k];
    found->count = kept;
}

bool explain_by_sum(double *columns, size_t n_columns, size_t rows, struct explanation *found)
{
    const size_t affordable = size_max(MIN_TERMS, CELL_BUDGET / ((n_columns + 1) * rows));
    const size_t most = size_min(size_min(MAX_TERMS, rows / 4), affordable);
    const double *rest = columns + n_columns * rows;
    double *shares = array_alloc(most, (n_columns + 1) * sizeof *shares);
    if (!shares)
        return false;
    for (size_t j = 0; j <= n_columns; j++)
        normalise(columns + j * rows, rows);
    bool explained = false;
    for (found->count = 0; !explained && found->count < most;) {
        size_t best = best_column(columns, n_columns, rows);
        if (best == n_columns)
            break;
        project_out(columns, n_columns, rows, best, shares + found->count * (n_columns + 1));
        found->columns[found->count++] = best;
        explained = dot(rest, rest, rows) < (found->count == 1 ? left_by_one : left_by_sum);
    }
    if (explained)
        keep_terms(shares, n_columns, found);
    else
        found->count = 0;
    free(shares);
    return true;
}
