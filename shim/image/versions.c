#include "image/versions.h"

#include "base/base.h"

/* From the PTX ISA's release history and the toolkit's release notes. */
static const struct release {
    int cuda, ptx, driver;
} releases[] = {
    {10000, 63, 410}, {10010, 64, 418}, {10020, 65, 440}, {11000, 70, 450}, {11010, 71, 455},
    {11020, 72, 460}, {11030, 73, 465}, {11040, 74, 470}, {11050, 75, 495}, {11060, 76, 510},
    {11070, 77, 515}, {11080, 78, 520}, {12000, 80, 525}, {12010, 81, 530}, {12020, 82, 535},
    {12030, 83, 545}, {12040, 84, 550}, {12050, 85, 555}, {12060, 85, 560}, {12070, 86, 565},
    {12080, 87, 570}, {12090, 88, 575}, {13000, 90, 580}, {13010, 91, 590}, {13020, 92, 595},
    {13030, 93, 610}, {13040, 94, 615}, {13050, 95, 620},
};

static const struct arch_info archs[] = {
    {30, 30, 4020, 10020, false}, {32, 40, 6000, 10020, true},  {35, 31, 5000, 11080, false},
    {37, 41, 6050, 11080, false}, {50, 40, 6000, 12090, false}, {52, 41, 6050, 12090, false},
    {53, 42, 7000, 12090, true},  {60, 50, 8000, 12090, false}, {61, 50, 8000, 12090, false},
    {62, 50, 8000, 12090, true},  {70, 60, 9000, 12090, false}, {72, 61, 9010, 12090, true},
    {75, 63, 10000, 0, false},    {80, 70, 11000, 0, false},    {86, 71, 11010, 0, false},
    {87, 74, 11040, 0, true},     {88, 90, 13000, 0, true},     {89, 78, 11080, 0, false},
    {90, 78, 11080, 0, false},    {100, 86, 12080, 0, false},   {101, 86, 12080, 12090, true},
    {103, 88, 12090, 0, false},   {107, 94, 13040, 0, false},   {110, 90, 13000, 0, true},
    {120, 87, 12080, 0, false},   {121, 88, 12090, 0, false},
};

static const struct release *const newest = &releases[COUNT_OF(releases) - 1];

const struct arch_info *arch_info(int arch) {
    for (size_t i = 0; i < COUNT_OF(archs); i++)
        if (archs[i].arch == arch)
            return &archs[i];
    return NULL;
}

int last_arch_of_major(int arch) {
    int last = arch;
    for (size_t i = 0; i < COUNT_OF(archs); i++)
        if (archs[i].arch / 10 == arch / 10)
            last = MAX(last, archs[i].arch);
    return last;
}

bool toolkit_targets_arch(int toolkit, int arch) {
    const struct arch_info *info = arch_info(arch);
    return info && toolkit >= info->first_toolkit &&
           (!info->last_toolkit || toolkit <= info->last_toolkit);
}

/* Past the table, CUDA M.m is assumed to bring PTX (M - 4).m, as it has since 13.0. */
int ptx_ceiling(int cuda_version) {
    if (cuda_version > newest->cuda)
        return (cuda_version / 1000 - 4) * 10 + MIN(cuda_version % 1000 / 10, 9);
    int ceiling = 0;
    for (size_t i = 0; i < COUNT_OF(releases) && releases[i].cuda <= cuda_version; i++)
        ceiling = releases[i].ptx;
    return ceiling;
}

int cuda_version_of_ptx(int ptx_version) {
    if (ptx_version > newest->ptx)
        return (ptx_version / 10 + 4) * 1000 + ptx_version % 10 * 10;
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (releases[i].ptx == ptx_version)
            return releases[i].cuda;
    return 0;
}

int driver_branch_of_cuda(int cuda_version) {
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (releases[i].cuda == cuda_version)
            return releases[i].driver;
    return 0;
}

int cuda_version_of_driver(int branch) {
    int version = 0;
    for (size_t i = 0; i < COUNT_OF(releases) && releases[i].driver <= branch; i++)
        version = releases[i].cuda;
    return version;
}

bool driver_is_past_table(int branch) {
    return branch > newest->driver;
}

int last_driver_branch(int arch) {
    return arch < 30 || arch >= 75 ? 0 : arch < 50 ? 470 : 580;
}

const struct arch_info *arch_at(int index) {
    return index < (int)COUNT_OF(archs) ? &archs[index] : NULL;
}

const char *arch_generation(int arch) {
    static const struct {
        int first;
        char name[12];
    } generations[] = {{0, "Kepler"},      {50, "Maxwell"}, {60, "Pascal"},    {70, "Volta"},
                       {75, "Turing"},     {80, "Ampere"},  {89, "Ada"},       {90, "Hopper"},
                       {100, "Blackwell"}, {107, "Rubin"},  {110, "Blackwell"}};
    size_t i = COUNT_OF(generations) - 1;
    while (arch < generations[i].first)
        i--;
    return generations[i].name;
}
