/* libFuzzer's entry to the fatbin, cubin, PTX, ELF, line table and core dump readers. */
#include <stdlib.h>

#include "image/core_dump.h"
#include "image/cubin.h"
#include "image/elf.h"
#include "image/fatbin.h"
#include "image/fit.h"
#include "image/ptx.h"
#include "image/reader.h"

static void read_image(struct bytes bytes) {
    struct image image;
    struct symbol_list symbols;
    struct machine machine = {.arch = 90, .driver = 13000};
    image_read(bytes, MIB, &image);
    image_list_symbols(bytes, machine.arch, MIB, &symbols);
    symbols_count(&symbols, SYMBOL_KERNEL);
    symbols_free(&symbols);
    cubin_kernel_cannot_assert(bytes, "scale");
    cubin_parameter_count(bytes, "scale");
    ptx_parameter_count(bytes, "scale");
    ptx_kernel_calls_malloc(bytes, "scale");
    ptx_kernel_lacks_static_shared(bytes, "scale");
    cubin_instruction(bytes, "_Z5storePl", 0xa0);
    free(fatbin_code_for(bytes, machine.arch, MIB).owned);
    struct image_verdict verdict = image_judge(&image, &machine);
    if (verdict.chosen >= image.target_count || (outcome_runs(verdict.outcome) && image.damage))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct bytes bytes = {data, size};
    struct core_dump dump;
    core_dump_read(bytes, &dump);
    image_length(bytes);
    read_image(bytes);
    elf_function_at(bytes, u16_at(bytes, 24));
    elf_data_at(bytes, u16_at(bytes, 24));
    elf_needs(bytes, "libc");
    struct bytes rest = elf_section_named(bytes, ".nv_fatbin");
    for (struct bytes container; (container = fatbin_next_container(&rest)).size;)
        read_image(container);
    return 0;
}
