#include "cli/inspect/gpu_names.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/nearest.h"
#include "cli/common/commands.h"
#include "image/versions.h"

enum {
    MOST_SUGGESTIONS = 3,
};

/* From NVIDIA's lists of compute capabilities. Ti, Super and memory sizes share their card's. */
static const struct {
    int arch;
    const char *names;
} products[] = {
    {30, "K10"},
    {35, "K20,K20c,K20m,K40,K40c,K40m"},
    {37, "K80"},
    {50, "GTX 750,M10"},
    {52, "GTX 950,GTX 960,GTX 970,GTX 980,M4,M6,M40,M60"},
    {53, "Jetson Nano,Jetson TX1"},
    {60, "P100,GP100"},
    {61, "GT 1030,GTX 1050,GTX 1060,GTX 1070,GTX 1080,TITAN Xp,P4,P6,P40,P2000,P4000,P5000,P6000"},
    {62, "Jetson TX2"},
    {70, "V100,V100S,TITAN V,GV100"},
    {72, "Jetson Xavier,Jetson AGX Xavier,Xavier"},
    {75, "T4,T400,T600,T1000,T2000,GTX 1650,GTX 1660,RTX 2060,RTX 2070,RTX 2080,TITAN RTX,Quadro "
         "RTX 4000,"
         "Quadro RTX 5000,Quadro RTX 6000,Quadro RTX 8000"},
    {80, "A100,A800,A30"},
    {86, "A2,A10,A10G,A16,A40,RTX 3050,RTX 3060,RTX 3070,RTX 3080,RTX 3090,RTX A500,RTX A1000,"
         "RTX A2000,RTX A4000,"
         "RTX A4500,RTX A5000,RTX A6000"},
    {87, "Jetson Orin,Jetson AGX Orin,Orin"},
    {89, "L4,L20,L40,L40S,RTX 4050,RTX 4060,RTX 4070,RTX 4080,RTX 4090,RTX 2000 Ada,"
         "RTX 3500 Ada,RTX 4000 Ada,"
         "RTX 4500 Ada,RTX 5000 Ada,RTX 6000 Ada"},
    {90, "H100,H200,H800,H20,GH200"},
    {100, "B100,B200,GB200"},
    {103, "B300,GB300"},
    {110, "Jetson Thor,Jetson AGX Thor,Thor"},
    {120, "RTX 5050,RTX 5060,RTX 5070,RTX 5080,RTX 5090,RTX PRO 2000,RTX PRO 4000,RTX PRO 4500,"
          "RTX PRO 5000,RTX PRO 6000"},
    {121, "GB10,DGX Spark"},
};

/* Lower case, with a space between words, and none of the words that only name a brand. */
static const char *tidy(const char *name, size_t length) {
    struct text text = text_new(command_arena);
    for (const char *at = name, *end = name + length; at < end; at++) {
        struct text part = text_new(command_arena);
        for (; at < end && (isalnum((unsigned char)*at) || *at == '.'); at++)
            text_add(&part, "%c", tolower((unsigned char)*at));
        if (part.length && !equals(part.data, "nvidia") && !equals(part.data, "geforce") &&
            !equals(part.data, "tesla"))
            text_join(&text, " ", part.data);
    }
    return text.data;
}

/* Does `typed` start with all of `name`, however it is spaced? */
static bool names_product(const char *typed, const char *name) {
    for (; *name; name++) {
        typed += *typed == ' ';
        if (*name != ' ' && *typed++ != *name)
            return false;
    }
    return !*typed || *typed == ' ' || starts_with(typed, "ti") || starts_with(typed, "super");
}

/* "sm 90a", "compute 90", "90" or "9.0" */
static int arch_in(const char *typed) {
    char *end;
    typed += !strncmp(typed, "sm", 2) ? 2 : !strncmp(typed, "compute", 7) ? 7 : 0;
    long arch = strtol(typed, &end, 10);
    if (*end == '.' && isdigit((unsigned char)end[1]) && arch < 100)
        arch = arch * 10 + end[1] - '0', end += 2;
    end += *end == 'a' || *end == 'f';
    return *end || arch < 1 || arch > 999 ? 0 : (int)arch;
}

struct suggestions {
    const char *names[MOST_SUGGESTIONS + 1];
    size_t distances[MOST_SUGGESTIONS + 1];
};

static void suggest(struct suggestions *best, const char *name, size_t distance) {
    int at = MOST_SUGGESTIONS;
    for (; at > 0 && (!best->names[at - 1] || best->distances[at - 1] > distance); at--) {
        best->names[at] = best->names[at - 1];
        best->distances[at] = best->distances[at - 1];
    }
    best->names[at] = name;
    best->distances[at] = distance;
}

/* The arch of the product that `wanted` starts with, or 0. */
static int find_product(const char *wanted, struct suggestions *best) {
    for (size_t i = 0; i < COUNT_OF(products); i++) {
        for (const char *at = products[i].names; *at; at += *at == ',') {
            size_t length = strcspn(at, ",");
            const char *name = tidy(at, length);
            /* "4090" and "A6000" will do. */
            bool has_series = starts_with(name, "rtx ") || starts_with(name, "gtx ");
            if (names_product(wanted, name) || (has_series && names_product(wanted, name + 4)))
                return products[i].arch;
            suggest(best, format(command_arena, "%.*s", (int)length, at),
                    starts_with(name, wanted) ? 0 : name_distance(wanted, name));
            at += length;
        }
    }
    return 0;
}

/* Words such as "80GB" may follow a name, but another GPU must not be lost among them. */
static bool also_names_another(const char *wanted, int arch) {
    struct suggestions unused = {0};
    for (const char *at = wanted; (at = strchr(at, ' '));) {
        int other = find_product(++at, &unused);
        if ((other && other != arch) || starts_with(at, "sm") || starts_with(at, "compute"))
            return true;
    }
    return false;
}

int parse_gpu(const char *typed) {
    const char *wanted = tidy(typed, strnlen(typed, KIB / 8));
    struct suggestions best = {0};
    int arch = arch_in(wanted);
    if (arch_info(arch))
        return arch;
    /* A number this small is a major version. */
    int near = arch < 20 ? 10 * arch : arch;
    for (int i = 0; arch && arch_at(i); i++)
        suggest(&best, format(command_arena, "sm_%d", arch_at(i)->arch),
                (size_t)abs(arch_at(i)->arch - near));
    int found = arch ? 0 : find_product(wanted, &best);
    if (!found && starts_with(wanted, "quadro "))
        found = find_product(wanted + strlen("quadro "), &(struct suggestions){0});
    if (found && also_names_another(wanted, found))
        exit(complain("`%s` names more than one GPU; put commas between them", typed));
    if (!found)
        exit(complain("unknown GPU `%s`; the nearest names are %s, %s and %s%s", typed,
                      best.names[0], best.names[1], best.names[2],
                      arch ? "" : ", or give its compute capability, as in sm_86"));
    return found;
}

bool is_product_name(const char *typed) {
    return !arch_info(arch_in(tidy(typed, strnlen(typed, KIB / 8))));
}

int parse_version(const char *typed, bool *may_be_newer) {
    char *end;
    long first = strtol(typed, &end, 10);
    long second = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    bool is_number = isdigit((unsigned char)*typed) && !typed[strspn(typed, "0123456789.")];
    if (is_number && first >= 10 && first < 30 && second < 10)
        return (int)(first * 1000 + second * 10);
    *may_be_newer = is_number && first < 1000 && driver_is_past_table((int)first);
    if (is_number && first < 1000 && cuda_version_of_driver((int)first))
        return cuda_version_of_driver((int)first);
    exit(complain("`%s` is neither a CUDA version from 10.0 on, such as 12.8, nor a driver from "
                  "410 on, such as 570.86",
                  typed));
}
