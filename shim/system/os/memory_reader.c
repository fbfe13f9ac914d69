#include "system/os/memory_reader.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct memory_reader memory_open(int pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    return (struct memory_reader){open(pid ? path : "/proc/self/mem", O_RDONLY | O_CLOEXEC)};
}

void memory_close(struct memory_reader memory) {
    if (memory.file >= 0)
        close(memory.file);
}

bool memory_read(struct memory_reader memory, word address, void *to, size_t size) {
    return address && pread(memory.file, to, size, (off_t)address) == (ssize_t)size;
}

word memory_word(struct memory_reader memory, word address) {
    word value;
    return memory_read(memory, address, &value, sizeof value) ? value : 0;
}
