#include "tests/support/fitting.h"

static void every_key_keeps_its_number_while_a_large_map_grows_by_steps(void **state)
{
    (void)state;
    enum { KEYS = 300000 };
    struct key_map map = {0};
    size_t while_moving = 0;
    for (uint32_t i = 0; i < KEYS; i++) {
        assert_int_equal(key_map_get(&map, i * 7ULL), NOT_FOUND);
        assert_int_equal(key_map_number(&map, i * 7ULL), i);
        uint32_t earlier = (uint32_t)(noise_at(0, i) * i);
        assert_int_equal(key_map_get(&map, earlier * 7ULL), earlier);
        assert_int_equal(key_map_number(&map, earlier * 7ULL), earlier);
        while_moving += map.former.cells != NULL;
    }
    assert_int_equal(map.count, KEYS);
    assert_in_range(while_moving, KEYS / 10, KEYS - 1);
    key_map_free(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_keeps_its_number_while_a_large_map_grows_by_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
