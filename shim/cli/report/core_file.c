#include "cli/report/core_file.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/demangle.h"
#include "cli/common/commands.h"
#include "evidence/fault/exceptions.h"
#include "evidence/fault/instruction.h"
#include "fixes/fault.h"
#include "report/render_json.h"
#include "system/os/file.h"

static void describe(struct finding *finding, const struct core_dump *dump, int64_t written) {
    struct arena *arena = finding->arena;
    const char *kernel = dump->instruction.kernel;
    struct exception_kind kind = exception_kind(dump->exception);
    finding_headline(finding, "%s %s", kernel ? kernel_text(arena, kernel) : "a kernel",
                     kind.text ? kind.text : fault_text(kind.code));
    finding->kernel = kernel;
    finding_cause(finding, "%u %s %" PRIx64, dump->exception, kernel ? kernel : "",
                  dump->instruction.offset);
    if (kernel && !contains(finding->summary, demangle(arena, kernel)))
        finding_note(finding, "kernel", "%s", quoted_symbol(arena, kernel));
    add_instruction(finding, &dump->instruction, written);
    add_dumped_thread(finding, dump);
    if (dump->grid_size[0])
        finding_note(finding, "launch", "a grid of (%u,%u,%u) blocks of (%u,%u,%u) threads",
                     dump->grid_size[0], dump->grid_size[1], dump->grid_size[2],
                     dump->block_size[0], dump->block_size[1], dump->block_size[2]);
    finding_note(finding, "gpu", "device %d: %.100s, sm_%d", dump->device, dump->gpu_name,
                 dump->arch);
    if (kind.fix)
        finding_fix(finding, "%s", kind.fix);
    else
        fix_fault_code(finding, kind.code);
    if (!finding->fix_count)
        finding_fix(finding, "find out why the kernel reaches that instruction");
    finding_fix(finding,
                "run the program under gpushim, to see the address and the line that launched it");
}

/* The file is mapped, so only the pages of its tables and of one kernel's code are read. */
bool read_core_file(struct snapshot *snapshot, const char *path, int descriptor, int64_t written) {
    struct core_dump dump;
    struct bytes file = {.size = (size_t)lseek(descriptor, 0, SEEK_END)};
    if ((file.data = mmap(NULL, file.size, PROT_READ, MAP_PRIVATE, descriptor, 0)) == MAP_FAILED)
        return !complain("%s: %s", path, strerror(errno));
    madvise((void *)file.data, file.size, MADV_RANDOM);
    bool is_sound = core_dump_read(file, &dump);
    if (!is_sound) {
        complain("%s: this GPU core dump is truncated or damaged: its tables, which come last, "
                 "cannot be read",
                 path);
    } else if (!dump.exception) {
        printf("gpushim: %s: this GPU core dump contains no fault\n",
               printable(command_arena, path));
    } else {
        SCRATCH_ARENA(scratch);
        struct finding finding = finding_new(&scratch, DIAGNOSIS_DEVICE_FAULT);
        describe(&finding, &dump, written);
        finding_set(&finding, "dump", value_text(&scratch, path));
        const char *line = render_json(&scratch, &finding);
        is_sound = line && snapshot_add_text(snapshot, line, strlen(line));
    }
    file_unmap(file);
    return is_sound;
}
