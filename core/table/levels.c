#include "core/table/levels.h"

#include "core/table/cell.h"

#include <stdlib.h>

enum {
    MAX_FOLDED_SPELLINGS = 1000000, /* more are names or keys, in which case may matter */
    RARE = 10,                      /* a spelling this many times rarer than its twin is a slip */
};

static const char *const short_words[] = {"no", "ok", "ja", "si", "on", NULL};

/* Points each spelling at its trimmed and composed form, which takes over its uses. */
static bool tidy(struct dictionary *spellings, uint32_t *target, size_t count)
{
    struct bytes room = {0}, copy = {0};
    for (size_t i = 0; i < count && !spellings->text.failed; i++) {
        struct span text = dictionary_text(spellings, i);
        struct span neat = span_normalize(span_trim(text), false, &room);
        target[i] = (uint32_t)i;
        if (neat.size == text.size && (neat.text == text.text || span_equal(neat, text)))
            continue;
        /* Adding may move the dictionary's own text. */
        copy.size = 0;
        bytes_put(&copy, neat.text, neat.size);
        bytes_put(&copy, "", 1);
        if (copy.failed)
            break;
        target[i] = dictionary_add(spellings, (struct span){copy.data, neat.size},
                                   spellings->entries[i].uses);
        spellings->entries[i].uses = 0;
    }
    bool failed = room.failed || copy.failed || spellings->text.failed;
    bytes_free(&copy);
    bytes_free(&room);
    return !failed;
}

static bool is_capital(char c)
{
    return c >= 'A' && c <= 'Z';
}

/* NA is Namibia among two-letter codes, Na is sodium among elements, and - is the twin of +. */
static uint8_t markers_to_keep(const struct dictionary *spellings)
{
    size_t others = 0;
    size_t pairs = 0;
    bool capitals = false;
    bool plus = false;
    for (size_t i = 0; i < spellings->count; i++) {
        struct span text = dictionary_text(spellings, i);
        if (!spellings->entries[i].uses || (text.size <= 3 && cell_is_missing_level(text, 0)))
            continue;
        bool pair = text.size == 2 && is_letter(text.text[0]) && is_letter(text.text[1]) &&
                    !span_among(text, short_words);
        others++;
        pairs += pair;
        capitals |= pair && is_capital(text.text[0]) && is_capital(text.text[1]);
        plus |= text.size == 1 && text.text[0] == '+';
    }
    return (capitals || 2 * pairs > others ? KEEPS_NA : 0) | (plus ? KEEPS_DASH : 0);
}

/* In a word, letter case is an accident. In a code of a letter or two it can carry meaning. */
static bool is_word(struct span text)
{
    size_t characters = 0;
    for (size_t i = 0; i < text.size; i++)
        characters += (text.text[i] & 0xc0) != 0x80;
    return characters > 2 || span_among(text, short_words);
}

/* Gives each spelling in use the commonest of those that fold as it does. */
static bool find_leaders(const struct dictionary *spellings, uint32_t *leader_of)
{
    struct dictionary keys = {0};
    struct bytes room = {0};
    uint32_t *leaders = calloc(spellings->count, sizeof *leaders);
    for (uint32_t i = 0; leaders && i < spellings->count; i++) {
        size_t known = keys.count;
        uint32_t key =
            dictionary_add(&keys, span_level_key(dictionary_text(spellings, i), &room), 1);
        if (key == DICTIONARY_NONE)
            break;
        if (key == known || spellings->entries[i].uses > spellings->entries[leaders[key]].uses)
            leaders[key] = i;
        leader_of[i] = key;
    }
    bool done = leaders && !keys.text.failed && !room.failed;
    for (size_t i = 0; done && i < spellings->count; i++)
        leader_of[i] = spellings->entries[i].uses ? leaders[leader_of[i]] : (uint32_t)i;
    free(leaders);
    bytes_free(&room);
    dictionary_free(&keys);
    return done;
}

static bool merge_cases(struct levels *levels, struct dictionary *spellings, uint32_t *target)
{
    uint32_t *leader_of = calloc(spellings->count, sizeof *leader_of);
    if (!leader_of || !find_leaders(spellings, leader_of)) {
        free(leader_of);
        return false;
    }
    bool careless = false;
    for (uint32_t i = 0; i < spellings->count; i++) {
        struct span text = dictionary_text(spellings, i);
        if (leader_of[i] != i && cell_is_missing_level(text, levels->keeps_markers))
            leader_of[i] = i;
        careless |= leader_of[i] != i && is_word(text);
    }
    for (uint32_t i = 0; i < spellings->count; i++) {
        uint32_t leader = leader_of[i];
        if (leader == i)
            continue;
        bool rare = (uint64_t)spellings->entries[i].uses * RARE <= spellings->entries[leader].uses;
        uint32_t *example = careless || rare ? levels->merged : levels->apart;
        example[0] = i;
        example[1] = leader;
        leader_of[i] = careless || rare ? leader : i;
        /* A slip of a missing marker is missing too, and must not count as present. */
        if (leader_of[i] != i &&
            cell_is_missing_level(dictionary_text(spellings, leader), levels->keeps_markers))
            spellings->entries[i].uses = 0;
    }
    for (size_t i = 0; i < levels->n_spellings; i++)
        target[i] = leader_of[target[i]];
    free(leader_of);
    return true;
}

/* Turns each spelling's target into the number of the target's level. */
static bool number_levels(struct levels *levels, const struct dictionary *spellings)
{
    uint32_t *numbers = calloc(spellings->count + 1, sizeof *numbers); /* from 1 */
    if (!numbers)
        return false;
    for (size_t i = 0; i < spellings->count; i++)
        if (!cell_is_missing_level(dictionary_text(spellings, i), levels->keeps_markers))
            levels->present += spellings->entries[i].uses;
        else
            numbers[i] = LEVEL_MISSING;
    for (size_t i = 0; i < levels->n_spellings; i++) {
        uint32_t target = levels->level_of[i];
        if (!numbers[target]) {
            levels->name_at[levels->n_levels] = spellings->entries[target].at;
            numbers[target] = (uint32_t)++levels->n_levels;
        }
        levels->level_of[i] = numbers[target] - (numbers[target] != LEVEL_MISSING);
    }
    free(numbers);
    return true;
}

bool levels_resolve(struct levels *levels, struct dictionary *spellings,
                    const struct column_hint *hint)
{
    size_t count = spellings->count;
    *levels = (struct levels){
        .level_of = calloc(count + 1, sizeof *levels->level_of),
        .name_at = calloc(count + 1, sizeof *levels->name_at),
        .n_spellings = count,
        .merged = {DICTIONARY_NONE},
        .apart = {DICTIONARY_NONE},
    };
    if (!levels->level_of || !levels->name_at || !tidy(spellings, levels->level_of, count))
        return false;
    levels->keeps_markers = hint ? hint->style.keeps_markers : markers_to_keep(spellings);
    bool folds = !hint && count > 1 && count <= MAX_FOLDED_SPELLINGS;
    return (!folds || merge_cases(levels, spellings, levels->level_of)) &&
           number_levels(levels, spellings);
}

void levels_free(struct levels *levels)
{
    free(levels->level_of);
    free(levels->name_at);
}
