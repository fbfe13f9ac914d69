/* The readers and the can-it-run rules. */
#include <stdio.h>
#include <stdlib.h>

#include "image/fit.h"
#include "image/ptx.h"
#include "image/reader.h"
#include "image/versions.h"
#include "system/os/file.h"
#include "unit.h"

static const struct machine hopper = {.arch = 90, .driver = 13000};

/* A heap copy of exactly `size` bytes, so that AddressSanitizer sees any read past it. */
static struct image read_start_of(const char *name, size_t size) {
    struct bytes file;
    struct image image;
    assert_true(file_map(format(arena, "tests/images/%s", name), &file));
    size = MIN(size, file.size);
    uint8_t *copy = memcpy(malloc(size), file.data, size);
    image_read((struct bytes){copy, size}, IMAGE_UNPACK_LIMIT, &image);
    free(copy);
    file_unmap(file);
    return image;
}

static struct image read_image(const char *name) {
    return read_start_of(name, SIZE_MAX);
}

static struct image read_text(const char *text) {
    struct image image;
    image_read((struct bytes){(const uint8_t *)text, strlen(text) + 1}, 0, &image);
    return image;
}

static int predicted_code(const struct image *image) {
    switch (image_judge(image, &hopper).outcome) {
    case OUTCOME_RUNS:
    case OUTCOME_RUNS_AFTER_JIT:
        return 0;
    case OUTCOME_NO_CODE:
        return image->format == IMAGE_PTX ? 218 : 209;
    case OUTCOME_PTX_TOO_NEW:
        return 222;
    case OUTCOME_NOT_AN_IMAGE:
        return 200;
    default:
        return -1;
    }
}

TEST(rules_agree_with_a_real_driver) {
    FILE *table = fopen("tests/images/outcomes.tsv", "r");
    char line[256];
    int rows = 0;
    assert_non_null(fgets(line, sizeof line, table));
    for (; fgets(line, sizeof line, table); rows++) {
        char *tab = strchr(line, '\t');
        *tab = '\0';
        struct image image = read_image(line);
        /* Only the driver can judge PTX syntax. */
        bool bad_syntax = starts_with(line, "bad_") && ends_with(line, ".ptx");
        long expected = bad_syntax ? 0 : strtol(tab + 1, NULL, 10);
        if (predicted_code(&image) != expected)
            fail_msg("%s: predicted %d, not %ld", line, predicted_code(&image), expected);
    }
    fclose(table);
    assert_int_equal(rows, 65);
}

TEST(targets_and_toolkits_are_read) {
    static const struct {
        const char *name;
        int toolkit;
        struct target first;
    } cases[] = {
        {"t124_sm90a.fatbin", 12040, {.arch = 90, .suffix = 'a'}},
        {"t124_sm90_lz4.fatbin", 12040, {.arch = 90, .codec = CODEC_LZ4}},
        {"t130_sm90_zstd.fatbin", 13000, {.arch = 90, .codec = CODEC_ZSTD}},
        {"t130_sm90a.cubin", 13000, {.arch = 90, .suffix = 'a'}},
        {"t132_sm80.cubin", 13020, {.arch = 80}},
        {"t132_ptx90.ptx", 13020, {.arch = 90, .kind = TARGET_PTX, .ptx_version = 92}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct image image = read_image(cases[i].name);
        assert_int_equal(image.toolkit, cases[i].toolkit);
        assert_memory_equal(&image.targets[0], &cases[i].first, sizeof(struct target));
    }
}

TEST(kernels_are_listed_from_every_format) {
    static const char *const names[] = {"t124_sm90_lz4.fatbin", "t130_sm90_zstd.fatbin",
                                        "t130_ptx75.fatbin", "t130_sm120.cubin", "t124_ptx80.ptx"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct bytes file;
        struct symbol_list symbols;
        assert_true(file_map(format(arena, "tests/images/%s", names[i]), &file));
        image_list_symbols(file, 90, IMAGE_UNPACK_LIMIT, &symbols);
        assert_true(symbols.complete && symbols_contain(&symbols, "scale"));
        symbols_free(&symbols);
        file_unmap(file);
    }
}

TEST(an_image_that_is_cut_short_never_runs) {
    for (size_t size = 1; size < 2000; size += 7) {
        struct image fatbin = read_start_of("t130_sm90.fatbin", size);
        struct image cubin = read_start_of("t130_sm90.cubin", size);
        assert_int_equal(image_judge(&fatbin, &hopper).outcome, OUTCOME_NOT_AN_IMAGE);
        assert_int_equal(image_judge(&cubin, &hopper).outcome, OUTCOME_NOT_AN_IMAGE);
    }
}

TEST(ptx_headers_read_the_same_however_they_are_laid_out) {
    static const char *const texts[] = {
        ".version 8.4\n.target sm_90a\n",
        "\r\n// .version 1.0\r\n.version 8.4\r\n.target sm_90a, debug\r\n",
        "/* .target sm_50 */ .version\t8.4 .target debug, compute_90a",
        "\xef\xbb\xbf.version 8.4\n.target sm_90a\n",
    };
    struct target expected = {.arch = 90, .ptx_version = 84, .kind = TARGET_PTX, .suffix = 'a'};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_memory_equal(read_text(texts[i]).targets, &expected, sizeof expected);
    assert_int_equal(read_text(".version 8.4\n").damage, DAMAGE_NO_TARGET);
}

#define TEXT(string) ((struct bytes){(const uint8_t *)(string), sizeof(string) - 1})
#define KERNELS                                                                                    \
    ".extern .func (.param .b64 r) malloc (.param .b64 size);"                                     \
    ".extern .shared .align 16 .b8 dynamic[];"                                                     \
    ".func (.param .b64 r) make (); .global .u64 table[1] = {make};"                               \
    ".entry plain() { ld.shared.f32 %f1, [dynamic]; bar.warp.sync -1; /* malloc */ }"              \
    ".entry direct() { { call.uni (r), malloc, (size); } bar.sync 0; }"                            \
    ".entry nested() .maxntid 64 { call (r),\nmake, (); }"                                         \
    ".entry indirect() { call %rd1, (), prototype; }"                                              \
    ".func (.param .b64 r) make () { .shared .b8 own[4]; call make; call (r), malloc, (size); }"

TEST(ptx_shows_what_a_kernel_and_its_callees_use) {
    static const struct {
        const char *name;
        bool allocates, has_barrier, lacks_static_shared;
    } kernels[] = {{"plain", false, false, true},
                   {"direct", true, true, true},
                   {"nested", true, false, false},
                   {"indirect", false, false, false},
                   {"absent", false, false, false}};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        const char *name = kernels[i].name;
        assert_int_equal(ptx_kernel_calls_malloc(TEXT(KERNELS), name), kernels[i].allocates);
        assert_int_equal(ptx_kernel_has_barrier(TEXT(KERNELS), name), kernels[i].has_barrier);
        assert_int_equal(ptx_kernel_lacks_static_shared(TEXT(KERNELS), name),
                         kernels[i].lacks_static_shared);
    }
    assert_false(ptx_kernel_lacks_static_shared(TEXT(".shared .b8 all[4];" KERNELS), "plain"));
}

TEST(architectures_follow_the_compatibility_rules) {
    static const struct {
        struct target target;
        int gpu;
        bool suits;
    } cases[] = {
        {{.arch = 80}, 89, true},
        {{.arch = 86}, 80, false},
        {{.arch = 62}, 61, false},
        {{.arch = 100}, 120, false},
        {{.arch = 100, .suffix = 'a'}, 103, false},
        {{.arch = 100, .suffix = 'f'}, 103, true},
        {{.arch = 101, .suffix = 'a'}, 110, true},
        {{.arch = 30, .kind = TARGET_PTX}, 120, true},
        {{.arch = 52, .kind = TARGET_PTX}, 35, false},
        {{.arch = 90, .kind = TARGET_PTX, .suffix = 'a'}, 100, false},
        {{.arch = 100, .kind = TARGET_PTX, .suffix = 'f'}, 120, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(target_suits_arch(&cases[i].target, cases[i].gpu), cases[i].suits);
}

TEST(verdicts_are_no_surer_than_the_evidence) {
    struct image image = read_image("t124_sm80.fatbin");
    struct machine orin = {.arch = 87, .driver = 12060};
    assert_int_equal(image_judge(&image, &orin).outcome, OUTCOME_PROBABLY_RUNS);
    image_add_target(&image, (struct target){.kind = TARGET_UNKNOWN});
    assert_int_equal(image_judge(&image, &hopper).outcome, OUTCOME_CANNOT_TELL);
}

TEST(ptx_ceilings_follow_the_releases) {
    assert_int_equal(ptx_ceiling(12060), 85);
    assert_int_equal(ptx_ceiling(12080), 87);
    assert_int_equal(ptx_ceiling(14010), 101);
    assert_int_equal(cuda_version_of_ptx(82), 12020);
}
